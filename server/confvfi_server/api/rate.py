"""A request rate for each client address. Pure: it is handed the time."""

from collections import OrderedDict

BURST_SECONDS = 4.0  # a room's pages load and connect all at once
ADDRESSES_REMEMBERED = 10_000


class RateLimit:
    def __init__(self, per_second: float) -> None:
        self._cost = 1 / per_second
        self._paid_off_at: OrderedDict[str, float] = OrderedDict()

    def admits(self, address: str, now: float) -> bool:
        paid_off_at = max(self._paid_off_at.pop(address, now), now)
        admitted = paid_off_at - now < BURST_SECONDS
        self._paid_off_at[address] = paid_off_at + admitted * self._cost
        if len(self._paid_off_at) > ADDRESSES_REMEMBERED:
            self._paid_off_at.popitem(last=False)
        return admitted
