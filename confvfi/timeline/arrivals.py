"""Tells a sender's lateness from the caller's own."""

from collections import deque

from confvfi.timeline.planner import UNLIMITED
from confvfi.timeline.ticks import TICKS_PER_MS

_OVERDUE = 20 * TICKS_PER_MS
_CATCHING_UP = 50 * TICKS_PER_MS  # between frames, while every stream's backlog is read in turn
_TIMER_SLACK = 5 * TICKS_PER_MS
_MAX_LAGS = 16


class Arrivals:
    """The wait for a live stream's next frame.

    A caller that misses a deadline was not reading frames either. So a frame is late only by the
    time in which it was seen to be missing.
    """

    def __init__(self) -> None:
        self.last = 0  # when the newest frame would have come to a prompt caller
        self.overdue = False
        self.in_hand = False  # the next frame has come, and is being decoded
        self.excused = 0  # the caller's lag since the next frame was expected
        self._expected = UNLIMITED
        self._lags: deque[tuple[int, int]] = deque(maxlen=_MAX_LAGS)

    @property
    def next_deadline(self) -> int | None:
        if self.overdue or self._expected == UNLIMITED:
            return None
        return max(self._expected + _OVERDUE, self._lag_end + _CATCHING_UP * self._behind)

    def note_wake(self, deadline: int, now: int) -> None:
        if now - deadline > _TIMER_SLACK:
            if deadline <= self._lag_end + _CATCHING_UP * self._behind:  # it never caught up
                deadline = self._lags.pop()[0]
            self._lags.append((deadline, now))
            self.excused = self._lag_between(self._expected, now)

    def note_frame(self, expected: int, arrived: int) -> int:
        """Returns how long the frame was waited for, and moves `last` to it."""
        if expected < self._lag_end < arrived <= self._lag_end + _CATCHING_UP + _TIMER_SLACK:
            self._lags[-1] = self._lags[-1][0], arrived  # it is still reading what piled up
        waited = max(0, arrived - self._lag_between(expected, arrived) - self.last)
        self.last += waited
        return waited

    def expect(self, time: int) -> None:
        self._expected, self.overdue = time, False
        self.excused = self._lag_between(time, UNLIMITED)

    def advance(self, now: int) -> None:
        if (deadline := self.next_deadline) is not None and deadline <= now:
            self.overdue = True

    @property
    def _lag_end(self) -> int:
        return self._lags[-1][1] if self._lags else -UNLIMITED

    @property
    def _behind(self) -> bool:
        return self._expected < self._lag_end

    def _lag_between(self, start: int, end: int) -> int:
        if self._lag_end <= start:
            return 0
        return sum(max(0, min(until, end) - max(since, start)) for since, until in self._lags)
