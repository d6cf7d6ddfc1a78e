"""Encodes pictures once for all the viewers of one codec and bit rate."""

import asyncio
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
from av.video.frame import PictureType

from confvfi.media.frames import Image, to_frame
from confvfi.timeline import CLOCK_RATE
from confvfi_server.codecs.rate_control import NOMINAL_FPS, RateControl, bit_rate, fitting_size
from confvfi_server.codecs.work_queue import WorkQueue
from confvfi_server.common.frames import KEY_FRAME_INTERVAL, Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import Throttle

MAX_QUEUED = 4
_NEVER = 2**30  # key frames come only on request
_VPX = {"deadline": "realtime", "lag-in-frames": "0", "qmin": "2", "max-intra-rate": "600"}
_LIBRARIES = {
    Codec.VP8: ("libvpx", _VPX | {"cpu-used": "-8", "static-thresh": "100"}),
    Codec.VP9: ("libvpx-vp9", _VPX | {"cpu-used": "8"}),
    Codec.H264: (
        "libx264",
        {
            "preset": "superfast",
            "tune": "zerolatency,psnr",  # a copy: the sender has already chosen what to keep
            "profile": "baseline",
            "forced-idr": "1",
            "sc_threshold": "0",
        },
    ),
    Codec.AV1: ("libsvtav1", {"preset": "10", "svtav1-params": "rtc=1:pred-struct=1:rc=2:lp=1"}),
}
# libvpx starts at its coarsest and takes a second to find its rate, which would show at a switch.
_UNCAPPED = {Codec.VP8: {"qmax": "30"}, Codec.VP9: {"qmax": "44"}}
_MIN_EVEN_SIDES = {Codec.H264: 2, Codec.AV1: 64}

os.environ.setdefault("SVT_LOG", "0")  # the AV1 encoder prints its settings otherwise


class Encoder:
    """A video encoder. When behind, it drops pictures unencoded, so the output stays decodable."""

    def __init__(
        self,
        codec: Codec,
        metrics: Metrics,
        deliver: Callable[[Encoded], None],
        on_failure: Callable[[], None],
        cap: int | None = None,
    ) -> None:
        self.source_rate = 0  # the publisher's bits a second
        self._codec = codec
        self._cap = cap
        self._metrics = metrics
        self._deliver = deliver
        self._context: av.VideoCodecContext | None = None
        self._rate_control = RateControl(codec)
        self._key_wanted = False
        self._key_requests = Throttle(self._want_key, KEY_FRAME_INTERVAL)
        self._queue = WorkQueue(MAX_QUEUED, self._handle, on_failure)

    def add(self, image: Image, timestamp: int) -> None:
        if not self._queue.add((image, timestamp)):
            self._metrics.dropped.labels("encode").inc()

    def request_key_frame(self) -> None:
        self._key_requests.call()

    def close(self) -> None:
        self._key_requests.close()
        self._queue.close()

    def _want_key(self) -> None:
        self._metrics.key_frame_requests.labels("encoder").inc()
        self._key_wanted = True

    async def _handle(self, work: tuple[Image, int]) -> None:
        key, self._key_wanted = self._key_wanted, False
        for frame in await asyncio.to_thread(self._encode, *work, key):
            self._deliver(frame)

    def _encode(self, image: Image, timestamp: int, key: bool) -> list[Encoded]:
        with self._metrics.encoding.time():
            frame = to_frame(image.picture, image.like)  # a copy: other encoders share the image
            rate = min(bit_rate(frame.width, frame.height, self.source_rate), self._cap or math.inf)
            width, height = fitting_size(frame.width, frame.height, self._cap)
            if self._codec in _MIN_EVEN_SIDES:
                side = _MIN_EVEN_SIDES[self._codec]
                width, height = max(side, width // 2 * 2), max(side, height // 2 * 2)
            frame = frame.reformat(width, height, "yuv420p", interpolation="BICUBIC")
            context, control = self._context, self._rate_control
            control.note_frame(round(rate), timestamp, made=image.made)
            if not context or (context.width, context.height) != (width, height) or control.drifted:
                context = self._context = self._open(frame)
            frame.pts, frame.time_base = control.steer(context), Fraction(1, CLOCK_RATE)
            frame.pict_type = PictureType.I if key else PictureType.NONE
            packets = context.encode(frame)
        return [Encoded(bytes(packet), timestamp, packet.is_keyframe) for packet in packets]

    def _open(self, first: av.VideoFrame) -> av.VideoCodecContext:
        library, options = _LIBRARIES[self._codec]
        context = av.CodecContext.create(library, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height, context.pix_fmt = first.width, first.height, "yuv420p"
        context.colorspace, context.color_range = first.colorspace, first.color_range
        context.color_primaries, context.color_trc = first.color_primaries, first.color_trc
        context.time_base, context.framerate = Fraction(1, CLOCK_RATE), Fraction(NOMINAL_FPS)
        context.gop_size = _NEVER
        context.thread_count = 1
        options = options if self._cap else options | _UNCAPPED.get(self._codec, {})
        context.options = options | self._rate_control.start(context)
        with ThreadPoolExecutor(1) as own:  # as root, SVT-AV1 makes its caller a real-time thread
            own.submit(context.open).result()
        return context
