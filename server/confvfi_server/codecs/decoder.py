"""Decodes a publisher's video."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import av

from confvfi.media.frames import Image, to_picture
from confvfi_server.codecs.work_queue import WorkQueue
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics

MAX_QUEUED = 64  # a retransmission can release a second of frames at once
MAX_PIXELS = 4096 * 2304
_KEYS_TO_TRY = 2


class Decoder:
    """A video decoder. After a lost or damaged frame, it gives nothing until a key frame.

    While it is `paused`, and from then until a key frame, a stale picture stands in for each one.
    """

    def __init__(
        self,
        codec: Codec,
        metrics: Metrics,
        deliver: Callable[[Image, int], None],
        ask_for_key: Callable[[], None],
        on_failure: Callable[[], None],
    ) -> None:
        self.paused = False
        context = av.CodecContext.create("libdav1d" if codec is Codec.AV1 else codec.lower(), "r")
        assert isinstance(context, av.VideoCodecContext)
        self._context = context
        self._context.thread_count = 1  # frame threads each add a frame of delay
        self._context.options = {"max_pixels": str(MAX_PIXELS)}
        self._dropped = metrics.dropped.labels("decode")
        self._deliver = deliver
        self._ask_for_key = ask_for_key
        self._overflowed = False
        self._damaged = True
        self._lost = False
        self._failed_keys = 0
        self._last: Image | None = None
        self._queue = WorkQueue(MAX_QUEUED, self._handle, on_failure)

    @property
    def undecodable(self) -> bool:
        """Even key frames fail, as when the picture is too large, and more would not help."""
        return self._failed_keys >= _KEYS_TO_TRY

    @property
    def reorders(self) -> bool:
        """Whether frames are sent in another order than they are shown in."""
        return self._context.has_b_frames

    def add(self, frame: Encoded) -> None:
        if self._overflowed:
            frame = replace(frame, after_loss=True)
        self._overflowed = (self._overflowed and not frame.is_key) or not self._queue.add(frame)
        if self._overflowed:
            self._drop()

    def close(self) -> None:
        self._queue.close()

    async def _handle(self, encoded: Encoded) -> None:
        if self._last and not encoded.is_key and (self.paused or self._last.stale):
            self._last = replace(self._last, after_loss=False, stale=True)
            self._deliver(self._last, encoded.timestamp)
            if not (self.paused or self.undecodable):
                self._ask_for_key()
            return
        frames = None
        if encoded.is_key or not self._damaged:
            frames = await asyncio.to_thread(self._decode, encoded)
        self._damaged = frames is None
        if encoded.is_key:
            self._failed_keys = self._failed_keys + 1 if self._damaged else 0
        self._lost |= self._damaged or encoded.after_loss
        if self._damaged:
            self._drop()
        for frame in frames or ():
            self._last = Image(to_picture(frame), frame, self._lost)
            self._deliver(self._last, frame.pts or 0)
            self._lost = False

    def _decode(self, encoded: Encoded) -> list[av.VideoFrame] | None:
        packet = av.Packet(encoded.data)
        packet.pts = encoded.timestamp
        try:
            frames = self._context.decode(packet)[-1:]  # of spatial layers, the largest
        except av.FFmpegError:
            return None
        return None if any(frame.is_corrupt for frame in frames) else frames

    def _drop(self) -> None:
        self._dropped.inc()
        if not self.undecodable:
            self._ask_for_key()
