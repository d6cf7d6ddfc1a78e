"""Turns a sender's timestamps into a steady time base, and learns their cadence."""

from collections import deque
from statistics import median_low

from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS, rtp_step

_JUMP = CLOCK_RATE  # a larger disagreement is a new clock, not jitter or reordering
_EARLY = 200 * TICKS_PER_MS  # a frame may gain this much, and a step, on an undelayed stream
_CADENCE_STEPS = 7


class SourceClock:
    """Time in ticks since the first frame."""

    def __init__(self, default_cadence: int) -> None:
        self.time = 0
        self.cadence = default_cadence
        self._steps: deque[int] = deque(maxlen=_CADENCE_STEPS)
        self._last: tuple[int, int] | None = None
        self._behind = 0  # how late the last live frame was, which the next ones may make up

    def read_live(self, timestamp: int, now: int) -> bool:
        """Move to an RTP timestamp. Returns whether the sender's clock jumped."""
        step, jumped = self._live_step(timestamp, now)
        if self._last:
            self._behind = min(max(0, self._behind + now - self._last[1] - step), _JUMP)
        self._last = (timestamp, now)
        if jumped:
            self.time += step
        elif step:
            self._take(step)
            # Frames that come short and long by turns are no low rate.
            self.cadence = min(self.cadence, sum(self._steps) // len(self._steps))
        return jumped

    def peek(self, timestamp: int, now: int) -> int:
        """The time that `read_live` would move to."""
        return self.time + self._live_step(timestamp, now)[0]

    def timestamp_at(self, time: int) -> int | None:
        return self._last[0] + time - self.time if self._last else None

    def read_recorded(self, timestamp: int) -> bool:
        """Move to a file's timestamp. Returns whether its clock started again.

        A small step back leaves the time where it is, so the sound stays in sync.
        """
        step = timestamp - self._last[0] if self._last else 0
        if self._last is None or not -_JUMP <= step <= 0:
            self._last = (timestamp, 0)
        if step < -_JUMP:
            self.time += self.cadence
            return True
        if step > 0:
            self._take(step)
        return False

    def _live_step(self, timestamp: int, now: int) -> tuple[int, bool]:
        if self._last is None:
            return 0, False
        step, waited = rtp_step(self._last[0], timestamp), now - self._last[1]
        gain = min(self._behind + self.cadence + _EARLY, _JUMP)
        return (step, False) if 0 < step <= waited + gain else (max(waited, 1), True)

    def _take(self, step: int) -> None:
        self.time += step
        self._steps.append(step)
        self.cadence = median_low(self._steps)
