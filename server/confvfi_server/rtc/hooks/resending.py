"""Packets that are sent again: on request, or as padding."""

import time
from typing import Any

from aiortc import rtp

from confvfi_server.rtc.hooks.patching import override
from confvfi_server.stream.egress.protection import Protection

_SENDER = "_RTCRtpSender__"
_SEND_TIME_RATE = 2**18
_RESEND_PAUSE = 0.1  # seconds


def send_time(now: float) -> int:
    """The value of the abs-send-time header extension."""
    return int(now * _SEND_TIME_RATE) % 2**24


class PacketHistory:
    """A sender's retransmission buffer. Packets are kept as sent, and parsed only when needed."""

    def __init__(self, sender: Any, protection: Protection) -> None:
        self._packets: dict[int, bytes] = {}
        self._resent: dict[int, tuple[float, int]] = {}  # when last, and how often
        self._sender, self._protection = sender, protection
        self._extensions = vars(sender)[f"{_SENDER}rtp_header_extensions_map"]
        self._send_copy = sender._retransmit
        self._owed = 0  # bytes of padding
        override(sender, f"{_SENDER}rtp_history", self)
        override(sender, "_retransmit", self._answer)

    def keep(self, number: int, data: bytes) -> None:
        slot = number % rtp.RTP_HISTORY_SIZE
        self._packets[slot] = data
        self._resent.pop(slot, None)

    def clear(self) -> None:
        self._packets.clear()

    def get(self, slot: int) -> rtp.RtpPacket | None:
        if slot not in self._packets:
            return None
        packet = rtp.RtpPacket.parse(self._packets[slot], self._extensions)
        packet.extensions.abs_send_time = send_time(time.monotonic())
        return packet

    async def pad(self, newest: int, size: int) -> None:
        """Fill the link with copies of the last packets, which may also repair a loss."""
        self._owed = self._owed + size if size else 0
        while self._owed > 0 and (data := self._packets.get(newest % rtp.RTP_HISTORY_SIZE)):
            vars(self._sender)[f"{_SENDER}rtx_budget"] += 1
            await self._send_copy(newest)
            self._owed, newest = self._owed - len(data), (newest - 1) % 2**16
        self._owed = min(0, self._owed)

    async def _answer(self, number: int) -> None:
        """From the third request on, the last copy is more likely in a queue than lost.

        A narrow link loses packets for being full, so each needless copy loses another.
        """
        slot, now = number % rtp.RTP_HISTORY_SIZE, time.monotonic()
        last, count = self._resent.get(slot, (0, 0))
        if count > 1 and now - last < _RESEND_PAUSE * (count - 1):
            return
        self._resent[slot] = now, count + 1
        await self._send_copy(number)
        if self._protection.copies and vars(self._sender)[f"{_SENDER}rtx_budget"]:
            await self._send_copy(number)
