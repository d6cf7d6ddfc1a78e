"""A viewer's track of ready-made packets, which aiortc sends without encoding."""

import asyncio
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import av
from aiortc import MediaStreamTrack

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.common.frames import OPUS_CLOCK_RATE, Clock, Encoded
from confvfi_server.common.timers import now

MAX_QUEUED = 64
_TIME_BASES = {"video": Fraction(1, CLOCK_RATE), "audio": Fraction(1, OPUS_CLOCK_RATE)}


class PacketTrack(MediaStreamTrack):
    """Starts at a key frame once the viewer is connected, and again if the viewer falls behind."""

    def __init__(
        self,
        kind: str,
        ask_for_key: Callable[[], None] = lambda: None,
        on_dropped: Callable[[int], None] = lambda count: None,
        clock: Clock = lambda time: None,
    ) -> None:
        super().__init__()
        self.kind = kind
        self._ask_for_key = ask_for_key
        self._on_dropped = on_dropped
        self._queue: asyncio.Queue[Encoded] = asyncio.Queue(MAX_QUEUED)
        self.connected = False
        self._needs_key = True
        self._clock = clock
        self._last_timestamp = 0

    def elapsed(self) -> int | None:
        """From the timestamp of the last frame taken to the one that is due now."""
        due = self._clock(now())
        return None if due is None else rtp_step(self._last_timestamp, due)

    def add(self, frame: Encoded) -> None:
        if self._queue.full():
            self._on_dropped(MAX_QUEUED)
            while not self._queue.empty():
                self._queue.get_nowait()
            self._needs_key = True
            self._ask_for_key()
        if self.connected and (frame.is_key or not self._needs_key):
            self._needs_key = False
            self._queue.put_nowait(frame)

    async def take(self) -> Encoded:
        if not self.connected:
            self.connected = True
            self._ask_for_key()
        frame = await self._queue.get()
        self._last_timestamp = frame.timestamp
        return frame

    async def recv(self) -> "av.Packet[Any]":
        frame = await self.take()
        packet = av.Packet(frame.data)
        packet.pts, packet.time_base = frame.timestamp, _TIME_BASES[self.kind]
        return packet
