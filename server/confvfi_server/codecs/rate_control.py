"""How many bits an encoder may spend, and how each library is held to that."""

import math
from collections import deque

import av

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.common.frames import Codec

NOMINAL_FPS = 30
_MAX_STEP = CLOCK_RATE // 10  # a frame gets no more bits than at 10 fps
_RATE_EXPONENT = 0.75  # of the number of pixels
_MIN_USUAL_RATE = 100_000
_HEADROOM = 1.2  # over the publisher's rate
# Of the usual rate. A starving sender's frames, tripled, would lose 2 dB within its own rate.
_MIN_SHARE, _MAX_SHARE = 0.4, 3
_FULL_SIZE_SHARE = 0.145
_SCALE_STEP = 0.75
_MADE_SHARE = 0.5  # of its time's bits: a new frame lies close to its neighbours
_OVERSHOOT = 1.05  # libvpx's


def bit_rate(width: int, height: int, source_rate: int) -> int:
    """A little more than the publisher spends: a copy needs more."""
    usual = usual_rate(width, height)
    return round(min(max(_MIN_SHARE * usual, _HEADROOM * source_rate), _MAX_SHARE * usual))


def fitting_size(width: int, height: int, cap: int | None) -> tuple[int, int]:
    """Far below its own bit rate, a smaller picture looks better, and its key frames fit."""
    share = min(1.0, (cap or math.inf) / (_FULL_SIZE_SHARE * usual_rate(width, height)))
    scale = _SCALE_STEP ** math.ceil(math.log(share, _SCALE_STEP) / (2 * _RATE_EXPONENT))
    return max(2, round(width * scale)), max(2, round(height * scale))


def usual_rate(width: int, height: int) -> float:
    """1 Mb/s at 360p, and 2.8 at 720p."""
    return max(_MIN_USUAL_RATE, 1e6 * float((width * height / (640 * 360)) ** _RATE_EXPONENT))


class RateControl:
    """Follows a changing bit rate and frame rate without a key frame, where the library allows.

    libvpx keeps the rate that it was opened with, but gives each frame the bits of the time
    since the last, so it is steered by its timestamps. x264 and SVT-AV1 budget by a nominal frame
    rate: x264 takes any rate up to its first, and SVT-AV1 must be opened again.
    """

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._rate = self._first_rate = 0
        self._steps = deque([CLOCK_RATE // NOMINAL_FPS], maxlen=20 if codec is Codec.AV1 else 4)
        self._timestamp: int | None = None
        self._saved = self._share = 0  # ticks: those that new frames have left, and this frame's
        self._pts = 0

    def note_frame(self, rate: int, timestamp: int, *, made: bool) -> None:
        if self._timestamp is not None:
            self._steps.append(min(max(1, rtp_step(self._timestamp, timestamp)), _MAX_STEP))
        self._timestamp, step = timestamp, self._steps[-1]
        self._share = round(_MADE_SHARE * step) if made else step + self._saved
        self._saved = min(self._saved + step - self._share, _MAX_STEP)
        self._rate = self._nominal(rate) if self._codec is Codec.AV1 else rate

    @property
    def drifted(self) -> bool:
        """Whether the encoder has to be opened again."""
        ratio = self._rate / self._first_rate
        return not (0.75 < ratio < 1.25 if self._codec is Codec.AV1 else 0.4 < ratio < 2)

    def start(self, context: av.VideoCodecContext) -> dict[str, str]:
        """Set a new encoder's rate, and return the options that make it a constant one."""
        self._first_rate = peak = self._rate
        if self._codec is Codec.H264:
            peak *= 2 * _MAX_STEP * NOMINAL_FPS // CLOCK_RATE
        context.bit_rate = peak
        return {"minrate": str(peak), "maxrate": str(peak), "bufsize": str(self._rate // 2)}

    def steer(self, context: av.VideoCodecContext) -> int:
        """Returns the frame's `pts`."""
        if self._codec is Codec.H264:
            context.bit_rate = self._nominal(self._rate)
        self._pts += math.ceil(self._share * self._rate / self._first_rate / _OVERSHOOT)
        return self._pts

    def _nominal(self, rate: int) -> int:
        step = sum(self._steps) // len(self._steps)
        return max(1000, rate * step * NOMINAL_FPS // CLOCK_RATE)
