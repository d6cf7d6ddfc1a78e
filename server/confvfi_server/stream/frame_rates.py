"""How smooth a stream's video is as it comes in and as it goes out."""

from dataclasses import dataclass

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.metrics import Metrics

FREEZE = 120 * TICKS_PER_MS  # a picture that stays up for longer counts, whole, as frozen time
PAUSE = CLOCK_RATE  # a longer silence with nothing lost is a sender's own, as with a camera off
_RATE_SECONDS = 2
_HARMONIC_SECONDS = 10


@dataclass
class FrameTimes:
    """Sums over the times for which pictures stayed up."""

    frames: int = 0
    seconds: float = 0.0
    squares: float = 0.0
    frozen_seconds: float = 0.0

    @classmethod
    def of(cls, ticks: list[int]) -> "FrameTimes":
        return cls(
            len(ticks),
            sum(ticks) / CLOCK_RATE,
            sum(one * one for one in ticks) / CLOCK_RATE**2,
            sum(one for one in ticks if one > FREEZE) / CLOCK_RATE,
        )

    def add(self, other: "FrameTimes") -> None:
        self.frames += other.frames
        self.seconds += other.seconds
        self.squares += other.squares
        self.frozen_seconds += other.frozen_seconds

    @property
    def mean_fps(self) -> float | None:
        return round(self.frames / self.seconds, 1) if self.seconds else None

    @property
    def harmonic_fps(self) -> float | None:
        """Each picture weighs as much as its time on screen, so a freeze pulls the rate down."""
        return round(self.seconds / self.squares, 1) if self.squares else None


@dataclass
class FillingTime:
    """How long a stream has been filled for, and at what delay."""

    seconds: float = 0.0
    mean_delay_ms: float = 0.0
    max_delay_ms: float = 0.0

    def add(self, seconds: float, delay_ms: float) -> None:
        if seconds:
            self.seconds += seconds
            self.mean_delay_ms += (delay_ms - self.mean_delay_ms) * seconds / self.seconds
            self.max_delay_ms = max(self.max_delay_ms, delay_ms)


class FrameRateMeter:
    """The frame rates and frozen time at one point of a stream."""

    def __init__(self, metrics: Metrics, side: str) -> None:
        self.total = FrameTimes()
        self._frozen = metrics.frozen.labels(side)
        self._seconds = metrics.frame_time.labels(side)
        self._squares = metrics.frame_time_squared.labels(side)
        self._frames = SlidingWindow(_RATE_SECONDS)
        self._times = SlidingWindow(_HARMONIC_SECONDS)
        self._last: int | None = None
        self._unsettled: list[int] = []

    def note(self, now: int) -> None:
        if self._last is not None:
            self._unsettled.append(now - self._last)
        self._last = now
        self._frames.add(1, now)

    def settle(self, now: int, *, export: bool) -> None:
        """Counts the pictures noted so far, now that they are known not to be part of a pause."""
        times = FrameTimes.of(self._unsettled)
        self.total.add(times)
        while self._unsettled:
            self._times.add(self._unsettled.pop(), now)
        if export:
            self._frozen.inc(times.frozen_seconds)
            self._seconds.inc(times.seconds)
            self._squares.inc(times.squares)

    def restart(self) -> None:
        self._last = None
        self._unsettled.clear()

    def fps(self, now: int) -> float:
        return len(self._frames.values(now)) / _RATE_SECONDS

    def harmonic_fps(self, now: int) -> float | None:
        return FrameTimes.of(self._times.values(now)).harmonic_fps if self.fps(now) else None


class FrameRates:
    """The meters of both sides. A sender's pause is left out of both."""

    def __init__(self, metrics: Metrics) -> None:
        self.input = FrameRateMeter(metrics, "input")
        self.output = FrameRateMeter(metrics, "output")
        self._last: int | None = None

    def note_input(self, now: int, *, after_loss: bool, export: bool) -> float:
        """Returns the seconds since the frame before, or 0 after a pause."""
        waited, self._last = 0 if self._last is None else now - self._last, now
        if waited > PAUSE and not after_loss:
            self.input.restart()
            self.output.restart()
            waited = 0
        self.input.note(now)
        self.input.settle(now, export=export)
        self.output.settle(now, export=export)
        return waited / CLOCK_RATE
