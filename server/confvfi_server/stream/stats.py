"""Counts what one stream took in and gave out, for its status and for the metrics."""

from collections import Counter, deque

from confvfi.media.frames import Image
from confvfi.pipeline.controls import Mode
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Fill, Gap, Hold, Reason, Slot, Timeline
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.status import History, Method, Status

FREEZE = 120 * TICKS_PER_MS  # a longer pause between pictures counts, whole, as frozen time
_HISTORY = 300
_RATE_SECONDS = 2
_TIMER_SLACK = 10 * TICKS_PER_MS


class FrameRateMeter:
    """The frame rate and frozen time at one point of a stream."""

    def __init__(self, metrics: Metrics, side: str) -> None:
        self.frozen_seconds = 0.0
        self._metric = metrics.frozen.labels(side)
        self._recent = SlidingWindow(_RATE_SECONDS)
        self._last: int | None = None

    def note(self, now: int) -> None:
        if self._last is not None and (pause := now - self._last) > FREEZE:
            self.frozen_seconds += pause / CLOCK_RATE
            self._metric.inc(pause / CLOCK_RATE)
        self._last = now
        self._recent.add(1, now)

    def fps(self, now: int) -> float:
        return len(self._recent.values(now)) / _RATE_SECONDS


class Stats:
    """The counts and rates of one stream."""

    def __init__(self, metrics: Metrics, timeline: Timeline[Image]) -> None:
        self.mode = Mode.FORWARDING
        self.size = (0, 0)
        self._timeline = timeline
        self.input, self.output = (
            FrameRateMeter(metrics, "input"),
            FrameRateMeter(metrics, "output"),
        )
        self.gaps = dict.fromkeys(Gap, 0)
        self.frames = dict.fromkeys(Method, 0)
        self.unfilled: Counter[str] = Counter()
        self._metrics = metrics
        self._slots: deque[Method] = deque(maxlen=_HISTORY)
        self._last_hold: tuple[Reason, int] | None = None

    def note_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            self.mode = mode
            self._metrics.mode_switches.labels(mode).inc()

    def note_frame(self, image: Image, now: int, *, repeat: bool) -> None:
        """Call it once the timeline has had the frame."""
        self.size = image.picture.width, image.picture.height
        self._metrics.frames_in.inc()
        if repeat:
            return
        self.input.note(now)
        self._metrics.added_delay.observe(self._timeline.delay / CLOCK_RATE)
        if self._timeline.gap:
            kind, ticks = self._timeline.gap
            self.gaps[kind] += 1
            self._metrics.gaps.labels(kind).inc()
            self._metrics.gap_length.observe(ticks / CLOCK_RATE)

    def note_slot(self, slot: Slot[Image], now: int) -> None:
        if isinstance(slot, Hold):
            self._last_hold = slot.reason, now
            self.unfilled[slot.reason] += slot.count
            self._metrics.unfilled.labels(slot.reason).inc(slot.count)
            self._count(Method.HELD, slot.count)
            return
        method = Method.REAL
        if isinstance(slot, Fill):
            method = Method.PREDICTED if slot.predicted else Method.INTERPOLATED
        elif now - slot.due > self._timeline.spare + _TIMER_SLACK:
            self._metrics.budget_misses.inc()
        self.output.note(now)
        self._metrics.frames_out.labels(method).inc()
        self._count(method, 1)

    def _recent_reason(self, now: int) -> Reason | None:
        """Why a slot was held in the last second, if one was."""
        if self._last_hold and now - self._last_hold[1] < CLOCK_RATE:
            return self._last_hold[0]
        return None

    def status(self, codec: str, viewers: int, model: str | None, now: int) -> Status:
        return Status(
            mode=self.mode,
            reason=self._timeline.disabled or self._recent_reason(now),
            codec=codec,
            width=self.size[0],
            height=self.size[1],
            viewers=viewers,
            model=model,
            input_fps=self.input.fps(now),
            output_fps=self.output.fps(now),
            added_delay_ms=round(self._timeline.delay / TICKS_PER_MS, 1),
            gaps=dict(self.gaps),
            frames=dict(self.frames),
            unfilled=dict(self.unfilled),
            frozen_seconds_before=round(self.input.frozen_seconds, 3),
            frozen_seconds_after=round(self.output.frozen_seconds, 3),
        )

    def history(self, since: int) -> History:
        total = sum(self.frames.values())
        return History(total, list(self._slots)[max(0, len(self._slots) - (total - since)) :])

    def _count(self, method: Method, count: int) -> None:
        self.frames[method] += count
        self._slots += [method] * min(count, _HISTORY)
