"""A UDP proxy on loopback that loses, delays and limits packets."""

import asyncio
import random
import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any

LOOPBACK = "127.0.0.1"
_CANDIDATE = re.compile(rf"(a=candidate:\S+ \d udp \d+ {re.escape(LOOPBACK)} )(\d+)")
_OUTAGE_PERIOD = 3.0
_QUEUE_SECONDS = 0.3


@dataclass(frozen=True)
class Conditions:
    """Each applies to both directions."""

    round_trip_ms: float = 0
    loss: float = 0
    jitter_ms: float = 0  # the most that is added to a packet's way; order is kept
    outage_ms: float = 0  # once in three seconds
    bit_rate: float | None = None


@dataclass
class _Lane:
    free_at: float = 0
    packets: deque[bytes] = field(default_factory=deque)


class Link(asyncio.DatagramProtocol):
    """Stands between a relay's media port on loopback and the first client to use it."""

    def __init__(self) -> None:
        self.conditions = Conditions()
        self._random = random.Random(0)
        self._loop = asyncio.get_running_loop()
        self._started = self._loop.time()
        self._relay: tuple[str, int] | None = None
        self._client: tuple[str, int] | None = None
        self._lanes: dict[tuple[str, int], _Lane] = {}

    async def reroute(self, answer: str) -> str:
        """Open the link, and return a loopback relay's answer with the link in its place."""
        self._socket, _ = await self._loop.create_datagram_endpoint(lambda: self, (LOOPBACK, 0))
        self._relay = LOOPBACK, int(_CANDIDATE.findall(answer)[0][1])
        return _CANDIDATE.sub(rf"\g<1>{self._socket.get_extra_info('sockname')[1]}", answer)

    def close(self) -> None:
        self._socket.close()

    def datagram_received(self, data: bytes, addr: Any) -> None:
        if addr != self._relay:
            self._client = self._client or addr
        if target := {self._relay: self._client, self._client: self._relay}.get(addr):
            self._carry(data, target)

    def _carry(self, data: bytes, target: tuple[str, int]) -> None:
        conditions, now = self.conditions, self._loop.time()
        lane = self._lanes.setdefault(target, _Lane())
        out = (now - self._started) % _OUTAGE_PERIOD < conditions.outage_ms / 1000
        if out or self._random.random() < conditions.loss or lane.free_at - now > _QUEUE_SECONDS:
            return
        sending = 8 * len(data) / conditions.bit_rate if conditions.bit_rate else 0
        lane.free_at = max(lane.free_at, now) + sending
        way = conditions.round_trip_ms / 2 + self._random.uniform(0, conditions.jitter_ms)
        lane.packets.append(data)
        self._loop.call_at(lane.free_at + way / 1000, self._deliver, target)

    def _deliver(self, target: tuple[str, int]) -> None:
        data = self._lanes[target].packets.popleft()
        if not self._socket.is_closing():
            self._socket.sendto(data, target)
