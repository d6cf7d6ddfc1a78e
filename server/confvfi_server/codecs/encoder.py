"""Encodes pictures once for all the viewers of one codec and bit rate."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from fractions import Fraction

import av
from av.video.frame import PictureType

from confvfi.media.frames import Image, to_frame
from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.codecs.work_queue import WorkQueue
from confvfi_server.common.frames import KEY_FRAME_INTERVAL, Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import Throttle

MAX_QUEUED = 4
_NOMINAL_FPS = 30
_MAX_STEP = CLOCK_RATE // 10  # a frame gets no more bits than at 10 fps
_STEPS_AVERAGED = 4
_RATE_EXPONENT = 0.75  # of the number of pixels
_MIN_SHARE = 0.35
_HEADROOM = 1.5  # over the publisher's rate, which is as far as a browser's estimate goes
_MAX_SHARE = 3
_NEVER = 2**30  # key frames come only on request
_LIBRARIES = {
    Codec.VP8: (
        "libvpx",
        {
            "deadline": "realtime",
            "cpu-used": "-8",
            "lag-in-frames": "0",
            "static-thresh": "200",
            "qmin": "4",
            "qmax": "56",
            "max-intra-rate": "600",
        },
    ),
    Codec.H264: (
        "libx264",
        {
            "preset": "superfast",
            "tune": "zerolatency",
            "profile": "baseline",
            "forced-idr": "1",
            "sc_threshold": "0",
        },
    ),
}
# VP8 starts at its coarsest and takes a second to find its rate, which would show at each switch.
_UNCAPPED = {Codec.VP8: {"qmax": "40"}, Codec.H264: {}}


def bit_rate(width: int, height: int, source_rate: int = 0) -> int:
    """1 Mb/s at 360p and 2.8 at 720p, or more than the publisher spends: a copy needs more."""
    usual = 1e6 * float((width * height / (640 * 360)) ** _RATE_EXPONENT)
    return round(min(max(usual, _HEADROOM * source_rate), _MAX_SHARE * usual))


def fitting_size(width: int, height: int, cap: int | None) -> tuple[int, int]:
    """Far below its own bit rate, a smaller picture looks better, and its key frames fit."""
    share = min(1.0, (cap or math.inf) / (_MIN_SHARE * bit_rate(width, height)))
    scale = share ** (0.5 / _RATE_EXPONENT)
    return max(2, round(width * scale)), max(2, round(height * scale))


def _nominal_rate(rate: int, step: int) -> int:
    """x264 budgets by its nominal frame rate: to go by timestamps, it would hold a frame back."""
    return max(1000, rate * step * _NOMINAL_FPS // CLOCK_RATE)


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
        self._rate = 0  # that the context was opened for
        self._steps = deque([CLOCK_RATE // _NOMINAL_FPS], maxlen=_STEPS_AVERAGED)
        self._pts = 0
        self._last_timestamp = 0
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
            width, height = fitting_size(frame.width, frame.height, self._cap)
            if self._codec is Codec.H264:
                width, height = max(2, width // 2 * 2), max(2, height // 2 * 2)
            frame = frame.reformat(width, height, "yuv420p")
            context, picture = self._context, image.picture
            rate = bit_rate(picture.width, picture.height, self.source_rate)
            rate = min(rate, self._cap or rate)
            # libvpx keeps the rate that it was opened with.
            if (
                context is None
                or (context.width, context.height) != (width, height)
                or rate > _HEADROOM * self._rate
            ):
                context = self._context = self._open(frame, rate)
                self._rate = rate
            step = min(max(1, rtp_step(self._last_timestamp, timestamp)), CLOCK_RATE)
            if self._pts:
                self._steps.append(min(step, _MAX_STEP))
            if self._codec is Codec.H264:
                context.bit_rate = _nominal_rate(self._rate, sum(self._steps) // len(self._steps))
            self._pts += step
            self._last_timestamp = timestamp
            frame.pts, frame.time_base = self._pts, Fraction(1, CLOCK_RATE)
            frame.pict_type = PictureType.I if key else PictureType.NONE
            packets = context.encode(frame)
        return [Encoded(bytes(packet), timestamp, packet.is_keyframe) for packet in packets]

    def _open(self, first: av.VideoFrame, rate: int) -> av.VideoCodecContext:
        library, options = _LIBRARIES[self._codec]
        context = av.CodecContext.create(library, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height, context.pix_fmt = first.width, first.height, "yuv420p"
        context.colorspace, context.color_range = first.colorspace, first.color_range
        context.color_primaries, context.color_trc = first.color_primaries, first.color_trc
        context.time_base, context.framerate = Fraction(1, CLOCK_RATE), Fraction(_NOMINAL_FPS)
        context.gop_size = _NEVER
        context.thread_count = 1
        # Once open, x264 takes any rate up to its first.
        peak = _nominal_rate(rate, _MAX_STEP) if self._codec is Codec.H264 else rate
        context.bit_rate = peak
        options = options if self._cap else options | _UNCAPPED[self._codec]
        context.options = options | {"maxrate": str(peak), "bufsize": str(rate // 2)}
        context.open()
        return context
