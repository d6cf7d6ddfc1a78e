"""Whether a copy would help a source, judged by its timing alone. Pure: it is handed the time."""

import math
from dataclasses import dataclass
from fractions import Fraction

from confvfi.backoff import Backoff
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.planner import break_in_time
from confvfi.timeline.source import SourceClock
from confvfi.timeline.spacing import steps_in_gap
from confvfi.timeline.window import SlidingWindow

_LATE = 100 * TICKS_PER_MS  # a viewer's jitter buffer hides less
_SETTLING = 500 * TICKS_PER_MS  # an encoder skips frames to pay for its first key frame
_MAX_WEIGHT = 200 * TICKS_PER_MS  # of one gap, so that a single freeze is not lasting trouble
_TROUBLE = ((1, 600 * TICKS_PER_MS), (10, 1200 * TICKS_PER_MS))  # in these seconds, this much gap
_SHORTEST_CALM, _LONGEST_CALM = 10 * CLOCK_RATE, 160 * CLOCK_RATE
_SHORTEST_REST, _LONGEST_REST = 15 * CLOCK_RATE, 240 * CLOCK_RATE


@dataclass(frozen=True)
class Totals:
    """What copies did for a source, or would have done, and their cost."""

    watched_s: float = 0
    helped_s: float = 0
    times_helped: int = 0
    new_frames: int = 0  # for the model to make
    added_delay_ms: float = 0  # the mean wait for the end of a gap, within the budget


class Demand:
    """The demand for one source's copy. A relapse doubles the calm that ends it next time."""

    def __init__(self, fps: float, budget_ms: float) -> None:
        self.wanted = False
        self._interval = CLOCK_RATE / Fraction(fps)
        self._budget = budget_ms * TICKS_PER_MS
        self._clock = SourceClock(round(self._interval))
        self._windows = [(SlidingWindow(seconds), limit) for seconds, limit in _TROUBLE]
        self._calm = Backoff(_SHORTEST_CALM, _LONGEST_CALM)
        self._rest = Backoff(_SHORTEST_REST, _LONGEST_REST)
        self._arrived: int | None = None
        self._recovered_at: int | None = None
        self._wanted_until = self._resting_until = -math.inf
        self._watched = self._helped = self._times = self._new_frames = self._gaps = 0
        self._delays = 0.0

    def note_frame(self, timestamp: int, now: int) -> None:
        """Both are in ticks of 90 kHz. The timestamp is the sender's, and may wrap at 32 bits."""
        before = self._clock.time
        jumped = self._clock.read_live(timestamp, now)
        last, self._arrived = self._arrived, now
        if last is None:
            return
        step, waited = self._clock.time - before, now - last
        self.advance(now)
        self._watched += waited
        self._helped += waited * self.wanted
        gap = waited if waited - step > _LATE else step
        missing = steps_in_gap(gap, self._clock.cadence, self._interval) - 1
        if missing and self._watched > _SETTLING and not break_in_time(gap, jumped):
            self._note_gap(gap, missing, now)

    def advance(self, now: int) -> None:
        """Call it now and then, so that a source which has fallen silent loses its copy too."""
        if self.wanted and now >= self._wanted_until:
            self.wanted, self._recovered_at = False, now

    def decline(self, now: int) -> None:
        """A copy turned out not to help, as with a screen share. A relapse rests it longer."""
        self._rest.note_failure(relapse=now < self._resting_until + _SHORTEST_REST)
        self.wanted, self._resting_until = False, now + self._rest.wait

    @property
    def totals(self) -> Totals:
        return Totals(
            watched_s=round(self._watched / CLOCK_RATE, 1),
            helped_s=round(self._helped / CLOCK_RATE, 1),
            times_helped=self._times,
            new_frames=self._new_frames,
            added_delay_ms=round(self._delays / max(self._gaps, 1) / TICKS_PER_MS),
        )

    def _note_gap(self, gap: int, missing: int, now: int) -> None:
        for window, _ in self._windows:
            window.add(min(gap, _MAX_WEIGHT), now)
        troubled = any(sum(window.values(now)) >= limit for window, limit in self._windows)
        if troubled and now >= self._resting_until:
            if not self.wanted:
                self._begin(now)
            self._wanted_until = now + self._calm.wait
        if self.wanted:
            self._gaps += 1
            self._new_frames += missing
            self._delays += min(gap - float(self._interval), self._budget)

    def _begin(self, now: int) -> None:
        if self._recovered_at is not None:
            self._calm.note_failure(relapse=now - self._recovered_at < 4 * self._calm.wait)
        self.wanted = True
        self._times += 1
