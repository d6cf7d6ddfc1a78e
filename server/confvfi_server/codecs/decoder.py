"""Decodes a publisher's video."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low

import av

from confvfi.media.frames import Image, to_picture
from confvfi_server.codecs.work_queue import WorkQueue
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import now

MAX_FRAMES, _MAX_BYTES = 512, 16 * 2**20  # ffmpeg and OBS send a key frame every 250
BATCH = 8
MAX_PIXELS = 4096 * 2304
_KEYS_TO_TRY = 2
_LIBRARIES = {Codec.AV1: "libdav1d"}  # FFmpeg's own needs a GPU


@dataclass(frozen=True, eq=False)
class Received:
    """An encoded frame on its way through the decoder."""

    encoded: Encoded
    number: int  # counts the stream's frames
    arrived: int


class Decoder:
    """A video decoder that keeps frames until it is told to `decode` them.

    After a lost, damaged or discarded frame, it gives None for each picture until a key frame.
    """

    def __init__(
        self,
        codec: Codec,
        metrics: Metrics,
        deliver: Callable[[Received, Image | None], None],
        on_failure: Callable[[], None],
    ) -> None:
        self.needs_key = True
        context = av.CodecContext.create(_LIBRARIES.get(codec, codec.lower()), "r")
        assert isinstance(context, av.VideoCodecContext)
        self._context = context
        self._context.thread_count = 1  # frame threads each add a frame of delay
        self._context.options = {"max_pixels": str(MAX_PIXELS)}
        self._dropped = metrics.dropped.labels("decode")
        self._deliver = deliver
        self._backlog: deque[Received] = deque()
        self._bytes = self._wanted = self._failed_keys = 0
        self._inside: dict[int, Received] = {}  # by number, until their pictures come out
        self._damaged = self._lost = False
        self._costs = deque([0] * BATCH, maxlen=BATCH)
        self._queue: WorkQueue[None] = WorkQueue(1, self._work, on_failure)

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    @property
    def at_key(self) -> bool:
        return bool(self._backlog) and self._backlog[0].encoded.is_key

    @property
    def cost(self) -> int:
        """The ticks that a frame has taken of late."""
        return median_low(self._costs)

    @property
    def undecodable(self) -> bool:
        """Even key frames fail, as when the picture is too large, and more would not help."""
        return self._failed_keys >= _KEYS_TO_TRY

    @property
    def reorders(self) -> bool:
        """Whether frames are sent in another order than they are shown in."""
        return self._context.has_b_frames

    def add(self, frame: Received) -> bool:
        """Returns False for a frame that cannot be decoded, for want of those before it."""
        if len(self._backlog) >= MAX_FRAMES or self._bytes > _MAX_BYTES:
            self.discard()
        self.needs_key &= not frame.encoded.is_key
        if not self.needs_key:
            self._backlog.append(frame)
            self._bytes += len(frame.encoded.data)
        return not self.needs_key

    def decode(self, count: int = MAX_FRAMES) -> None:
        """Start on the oldest frames that are kept."""
        self._wanted = min(count, len(self._backlog))
        if self._wanted:
            self._queue.add(None)

    def discard(self) -> None:
        self._backlog.clear()
        self.needs_key, self._bytes, self._wanted = True, 0, 0

    def forget_cost(self) -> None:
        self._costs += [0] * BATCH

    def close(self) -> None:
        self._queue.close()

    async def _work(self, _: None) -> None:
        while count := min(self._wanted, BATCH):
            batch = [self._backlog.popleft() for _ in range(count)]
            self._wanted -= count
            self._bytes -= sum(len(frame.encoded.data) for frame in batch)
            results = await asyncio.to_thread(list, map(self._decode, batch))
            for frame, (pictures, cost) in zip(batch, results, strict=True):
                self._costs.append(cost)
                self._hand_on(frame, pictures)

    def _decode(self, frame: Received) -> tuple[list[av.VideoFrame] | None, int]:
        if self._damaged and not frame.encoded.is_key:
            return None, 0
        began, packet = now(), av.Packet(frame.encoded.data)
        packet.pts = frame.number  # a sender's timestamps may repeat
        try:
            pictures = self._context.decode(packet)[-1:]  # of spatial layers, the largest
        except av.FFmpegError:
            self._damaged = True
        else:
            self._damaged = any(picture.is_corrupt for picture in pictures)
        return None if self._damaged else pictures, now() - began

    def _hand_on(self, frame: Received, pictures: list[av.VideoFrame] | None) -> None:
        if frame.encoded.is_key:
            self._failed_keys = self._failed_keys + 1 if pictures is None else 0
        self._lost |= pictures is None or frame.encoded.after_loss
        if pictures is None:
            self._dropped.inc()
            self._deliver(frame, None)
            return
        self._inside[frame.number] = frame
        for picture in pictures:
            source = self._inside.pop(picture.pts or 0, frame)
            self._deliver(source, Image(to_picture(picture), picture, self._lost))
            self._lost = False
        if not self.reorders:  # one that gave no picture never will
            self._inside.clear()
        elif len(self._inside) > 2 * BATCH:
            del self._inside[min(self._inside)]
