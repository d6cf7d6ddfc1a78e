"""Which lost packets to ask for again, and when to give up. Pure: it is handed the time."""

from collections import deque
from dataclasses import dataclass
from statistics import median_low

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS

MAX_MISSING = 512  # a key frame is cheaper than sending more than this again
_FIRST_ROUND_TRIP = 50 * TICKS_PER_MS  # until one has been measured
_MARGIN = 10 * TICKS_PER_MS
_MAX_IGNORED = 5
_MIN_WAIT, _MAX_WAIT = 250 * TICKS_PER_MS, CLOCK_RATE


@dataclass
class _Missing:
    found_at: int
    asked_at: int | None = None
    ignored: int = 0


class NackGenerator:
    """A list of missing packets, by unwrapped sequence number, with a retry timer for each."""

    def __init__(self) -> None:
        self._holes: dict[int, _Missing] = {}
        self._round_trips = deque([_FIRST_ROUND_TRIP], maxlen=9)
        self._heard_at = self._repaired_at = 0

    def __len__(self) -> int:
        return len(self._holes)

    @property
    def round_trip(self) -> int:
        return median_low(self._round_trips)

    @property
    def next_deadline(self) -> int | None:
        asked = [hole.asked_at or 0 for hole in self._holes.values()]
        return min(asked) + self._retry_interval if asked else None

    def note_missing(self, numbers: range, now: int) -> None:
        self._holes |= {number: _Missing(now) for number in numbers}

    def note_packet(self, number: int, now: int, *, retransmitted: bool) -> bool:
        """Returns whether it was missing."""
        self._heard_at = now
        if hole := self._holes.pop(number, None):
            if retransmitted and now > self._repaired_at + _MARGIN:  # one sample for a batch
                self._round_trips.append(now - hole.found_at)
            self._repaired_at = now
        return hole is not None

    def forget_before(self, number: int) -> int:
        """Returns how many packets were still missing."""
        count = len(self._holes)
        self._holes = {later: hole for later, hole in self._holes.items() if later >= number}
        return count - len(self._holes)

    def requests(self, now: int) -> list[int]:
        """The packets to ask for now."""
        due, overdue = [], now - self._retry_interval
        for number, hole in self._holes.items():
            if hole.asked_at is None or hole.asked_at <= overdue:
                # In an outage nothing gets through, and in a long repair others come first.
                if hole.asked_at and self._heard_at > hole.asked_at >= self._repaired_at:
                    hole.ignored += 1
                hole.asked_at = now
                due.append(number)
        return due

    def newest_expired(self, now: int) -> int | None:
        """The newest packet that is not worth waiting for, if there is one."""
        lost = [
            number
            for number, hole in self._holes.items()
            if now - hole.found_at > (_MIN_WAIT if hole.ignored >= _MAX_IGNORED else _MAX_WAIT)
        ]
        return max(self._holes if len(self._holes) > MAX_MISSING else lost, default=None)

    @property
    def _retry_interval(self) -> int:
        return self.round_trip + self.round_trip // 16 + _MARGIN
