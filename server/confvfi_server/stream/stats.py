"""Counts what one stream took in and gave out, for its status and for the metrics."""

from collections import Counter, deque

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Fill, Gap, Hold, Reason, Slot
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.frames import Image
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.status import History, Method

FREEZE = 120 * TICKS_PER_MS  # a longer pause between pictures counts, whole, as frozen time
_HISTORY = 300
_RATE_SECONDS = 2
_TIMER_SLACK = 10 * TICKS_PER_MS


class FrameRateMeter:
    """The pictures that pass one point."""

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
    def __init__(self, metrics: Metrics) -> None:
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

    def note_gap(self, kind: Gap, ticks: int) -> None:
        self.gaps[kind] += 1
        self._metrics.gaps.labels(kind).inc()
        self._metrics.gap_length.observe(ticks / CLOCK_RATE)

    def note_slot(self, slot: Slot[Image], now: int, spare: int) -> None:
        """`spare` is the part of the budget that the delay leaves unused."""
        if isinstance(slot, Hold):
            self._last_hold = slot.reason, now
            self.unfilled[slot.reason] += slot.count
            self._metrics.unfilled.labels(slot.reason).inc(slot.count)
            self._count(Method.HELD, slot.count)
            return
        method = Method.REAL
        if isinstance(slot, Fill):
            method = Method.PREDICTED if slot.predicted else Method.INTERPOLATED
        elif now - slot.due > spare + _TIMER_SLACK:
            self._metrics.budget_misses.inc()
        self.output.note(now)
        self._metrics.frames_out.labels(method).inc()
        self._count(method, 1)

    def reason(self, now: int) -> Reason | None:
        """Why a slot was held in the last second, if one was."""
        if self._last_hold and now - self._last_hold[1] < CLOCK_RATE:
            return self._last_hold[0]
        return None

    def history(self, since: int) -> History:
        total = sum(self.frames.values())
        return History(total, list(self._slots)[max(0, len(self._slots) - (total - since)) :])

    def _count(self, method: Method, count: int) -> None:
        self.frames[method] += count
        self._slots += [method] * min(count, _HISTORY)
