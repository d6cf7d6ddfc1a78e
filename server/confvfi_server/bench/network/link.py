"""A UDP proxy on loopback that loses, delays and limits packets."""

import asyncio
import random
import re
from collections import deque
from dataclasses import dataclass, field
from functools import partial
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
    stall_ms: float = 0  # as often, but packets are held and not dropped, as on busy Wi-Fi
    bit_rate: float | None = None
    seed: int = 0


@dataclass
class _Lane:
    free_at: float = 0
    packets: deque[bytes] = field(default_factory=deque)
    dice: dict[int, random.Random] = field(default_factory=dict)

    def roll(self, packet: bytes, seed: str) -> float:
        """Each payload type has its own dice, so reports do not change which media is lost."""
        kind = packet[1] & 0x7F if len(packet) > 1 else 0
        if kind not in self.dice:
            self.dice[kind] = random.Random(f"{seed} {kind}")
        return self.dice[kind].random()


class Link(asyncio.DatagramProtocol):
    """Stands between a relay's media port on loopback and the first client to use it."""

    def __init__(self) -> None:
        self._conditions = Conditions()
        self._loop = asyncio.get_running_loop()
        self._started = self._loop.time()
        self._relay: tuple[str, int] | None = None
        self._client: tuple[str, int] | None = None
        self._lanes: dict[tuple[str, int], _Lane] = {}

    @property
    def conditions(self) -> Conditions:
        return self._conditions

    @conditions.setter
    def conditions(self, conditions: Conditions) -> None:
        """Links that are given the same conditions together treat the same packets alike."""
        self._conditions, self._started = conditions, self._loop.time()
        for lane in self._lanes.values():
            lane.dice = {}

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
        phase = (now - self._started) % _OUTAGE_PERIOD
        out, held = phase < conditions.outage_ms / 1000, conditions.stall_ms / 1000 - phase
        roll = partial(lane.roll, data, f"{conditions.seed} {target == self._relay}")
        lost, jitter_ms = roll() < conditions.loss, roll() * conditions.jitter_ms
        if out or lost or lane.free_at - now > _QUEUE_SECONDS:
            return
        sending = 8 * len(data) / conditions.bit_rate if conditions.bit_rate else 0
        lane.free_at = max(lane.free_at, now, now + held) + sending
        way = conditions.round_trip_ms / 2 + jitter_ms
        lane.packets.append(data)
        self._loop.call_at(lane.free_at + way / 1000, self._deliver, target)

    def _deliver(self, target: tuple[str, int]) -> None:
        data = self._lanes[target].packets.popleft()
        if not self._socket.is_closing():
            self._socket.sendto(data, target)
