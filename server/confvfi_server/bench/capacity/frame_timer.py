"""Times the frames that reach one viewer, without decrypting them."""

import asyncio
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step

_SO_TIMESTAMP = 29 if sys.platform == "linux" else 0x400  # Python has no name for it
_TIME = struct.Struct("li")
_READ_SECONDS = 0.1
_RTP_VERSION, _MARKER = 2, 0x80


class FrameTimer:
    """The kernel notes when packets arrive, so they are read in batches, which is far cheaper."""

    def __init__(
        self, udp: socket.socket, payload_type: int, hand_on: Callable[[bytes, object], None]
    ) -> None:
        self.frames: list[tuple[float, int]] = []  # when each was whole, and its RTP timestamp
        self._udp = udp
        self._last_of_frame = _MARKER | payload_type
        self._hand_on = hand_on
        udp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)

    async def run(self) -> None:
        with self._udp:
            while True:
                self.read()
                await asyncio.sleep(_READ_SECONDS)

    def read(self) -> None:
        with suppress(BlockingIOError):
            while True:
                data, notes, _, sender = self._udp.recvmsg(2048, 64)
                if data[0] >> 6 != _RTP_VERSION:
                    self._hand_on(data, sender)
                elif data[1] == self._last_of_frame and notes:
                    seconds, micros = _TIME.unpack_from(notes[0][2])
                    self.frames.append((seconds + micros / 1e6, int.from_bytes(data[4:8])))

    def take_frames(self) -> list[tuple[float, int]]:
        self.read()
        frames, self.frames = self.frames, []
        return frames

    def take_lateness(self) -> list[float]:
        """Seconds by which each frame since the last call was later than the promptest."""
        frames = self.take_frames()
        offsets = [at - rtp_step(frames[0][1], timestamp) / CLOCK_RATE for at, timestamp in frames]
        promptest = min(offsets, default=0)
        return [offset - promptest for offset in offsets]
