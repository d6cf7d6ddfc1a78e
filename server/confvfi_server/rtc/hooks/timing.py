"""RTP timestamps alone, with none of the work that aiortc's receivers do on a packet."""

import struct
from collections.abc import Callable

from aiortc import RTCRtpReceiver

from confvfi_server.rtc.hooks.patching import override

_TIMESTAMP = struct.Struct("!4xI4x")


def tap_timestamps(receiver: RTCRtpReceiver, note: Callable[[int], None]) -> None:
    """Take each packet's timestamp, and drop the rest. Its connection must carry nothing else."""

    async def handle(data: bytes, arrival_time_ms: int) -> None:
        note(*_TIMESTAMP.unpack_from(data))

    override(receiver.transport, "_handle_rtp_data", handle)
