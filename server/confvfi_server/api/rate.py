"""Keeps requests from crowding out media, which shares their event loop."""

import asyncio
from collections import OrderedDict

BURST_SECONDS = 4.0  # a room's pages load and connect all at once
ADDRESSES_REMEMBERED = 10_000
PAUSE_SECONDS = 0.001


class RequestPacer:
    """Lets requests in one by one. The loop reads one packet a socket each time round, so a
    crowd of requests handled in one round would hold up every call."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def enter(self) -> None:
        async with self._turn:
            await asyncio.sleep(PAUSE_SECONDS)


class RateLimit:
    """For each client address. Pure: it is handed the time."""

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
