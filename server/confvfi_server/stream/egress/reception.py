"""How a viewer's link has fared, from its receiver reports. Pure: it is handed the time."""

from typing import NamedTuple

from confvfi.timeline import CLOCK_RATE

_SHORTEST_SPAN = CLOCK_RATE // 2


class Reception(NamedTuple):
    loss: float  # the share of packets
    round_trip: int | None = None


class Receptions:
    """A browser adds a report to every request for a packet, and each covers too few to judge."""

    def __init__(self) -> None:
        self._start: tuple[int, int, int] | None = None

    def add(self, highest: int, lost: int, round_trip: int | None, now: int) -> Reception | None:
        """Takes a report's running totals. Returns a summary once they span long enough."""
        start = self._start
        if start and now - start[0] < _SHORTEST_SPAN:
            return None
        self._start = now, highest, lost
        if start is None or highest <= start[1]:
            return None
        return Reception(min(1, max(0, (lost - start[2]) / (highest - start[1]))), round_trip)
