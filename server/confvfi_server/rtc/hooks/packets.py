"""A lean loop in place of aiortc's own for making RTP packets: it runs for every viewer."""

import asyncio
import itertools
import logging
import secrets
import struct
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from aiortc import RTCRtpSender, rtp
from aiortc.codecs.h264 import H264Encoder
from aiortc.codecs.vpx import Vp8Encoder
from aiortc.rtcrtpparameters import RTCRtpSendParameters

from confvfi.timeline import TICKS_PER_MS
from confvfi_server.codecs import av1, red, vp9
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.rtc.hooks.negotiation import PLAYOUT_DELAY
from confvfi_server.rtc.hooks.patching import overhear, override
from confvfi_server.rtc.hooks.resending import PacketHistory, send_time
from confvfi_server.stream.egress.protection import Protection

log = logging.getLogger(__name__)

_SENDER = "_RTCRtpSender__"
_HEADER = struct.Struct("!BBHLL")
_SEND_TIME = b"\xff\xfe\xfd"  # holds the place of abs-send-time: no mid has these bytes
_PLAYOUT_UNIT = 10 * TICKS_PER_MS
_MAX_PLAYOUT = 1000  # units: as a browser has it
_PLAYOUT_BYTES = 8  # at most, with padding


def send_from(
    sender: RTCRtpSender,
    take: Callable[[], Awaitable[Encoded]],
    protection: Protection | None = None,
    padding: Callable[[], int] = lambda: 0,
) -> None:
    """Send the frames that `take` gives, each with `padding` bytes. Call it before the start."""
    agreed: list[RTCRtpSendParameters] = []
    overhear(sender, "send", agreed.append)

    async def run() -> None:
        vars(sender)[f"{_SENDER}rtp_started"].set()
        try:
            await _send_all(sender, agreed[0], take, protection or Protection(), padding)
        except (asyncio.CancelledError, ConnectionError):
            pass
        except Exception:
            log.exception("A sender failed")
        vars(sender)[f"{_SENDER}rtp_exited"].set()

    override(sender, "_run_rtp", run)


async def _send_all(
    sender: Any,
    agreed: RTCRtpSendParameters,
    take: Callable[[], Awaitable[Encoded]],
    protection: Protection,
    padding: Callable[[], int],
) -> None:
    """Keeps up the fields from which aiortc makes reports and retransmissions."""
    state, is_video = vars(sender), sender.kind == "video"
    codec, extensions = state[f"{_SENDER}codec"], state[f"{_SENDER}rtp_header_extensions_map"]
    history, earlier = PacketHistory(sender, protection), deque[Encoded](maxlen=2)
    red_type = next((c.payloadType for c in agreed.codecs if c.name == "red"), None)
    override(sender, f"{_SENDER}rtp_clock_rate", codec.clockRate)
    model = rtp.RtpPacket()
    model.extensions.mid = state[f"{_SENDER}mid"]
    model.extensions.abs_send_time = int.from_bytes(_SEND_TIME)
    empty = model.serialize(extensions)
    playout_id = next((e.id for e in agreed.headerExtensions if e.uri == PLAYOUT_DELAY), None)
    playout_delay = 0
    max_size = sender.transport._max_rtp_length - state[f"{_SENDER}rtp_overhead"] - _PLAYOUT_BYTES
    origin, pictures = secrets.randbits(32), itertools.count(secrets.randbits(15))
    numbers = itertools.count(secrets.randbits(15))  # far from a wrap, as SRTP would like
    for index in itertools.count():
        frame = await take()
        now, timestamp = time.monotonic(), (origin + frame.timestamp) % 2**32
        state[f"{_SENDER}rtp_time"], state[f"{_SENDER}rtp_timestamp"] = now, timestamp
        if playout_id and playout_delay != protection.playout_delay:
            playout_delay = protection.playout_delay
            empty = _with_playout_delay(model, extensions, playout_id, playout_delay)
        extension = empty[_HEADER.size :].replace(_SEND_TIME, send_time(now).to_bytes(3))
        payloads = _payloads(codec.name, frame.data, max_size, pictures)
        payload_type = codec.payloadType
        if red_type:
            if copies := protection.copies:
                packed = red.pack(frame, [*earlier][-copies:], payload_type, max_size)
                payload_type, payloads = red_type, [packed]
            earlier.append(frame)
        if is_video and frame.is_key:  # nothing before it is needed any more
            history.clear()
        for count, payload in enumerate(payloads, start=1):
            # The marker ends a video frame, and starts a talkspurt.
            marked = count == len(payloads) if is_video else index == 0
            number = next(numbers) % 2**16
            kind = marked << 7 | payload_type
            header = _HEADER.pack(empty[0], kind, number, timestamp, sender._ssrc)
            history.keep(number, data := header + extension + payload)
            await sender.transport._send_rtp(data)
        if payloads:
            await history.pad(number, padding())
        budget = state[f"{_SENDER}rtx_budget"] + len(payloads)
        state[f"{_SENDER}rtx_budget"] = min(budget, rtp.RTP_HISTORY_SIZE)
        state[f"{_SENDER}octet_count"] += sum(map(len, payloads))
        state[f"{_SENDER}packet_count"] += len(payloads)


def _with_playout_delay(
    model: rtp.RtpPacket, known: rtp.HeaderExtensionsMap, number: int, ticks: int
) -> bytes:
    """An empty packet. The least delay is never 0, which Chromium reads as a low-latency mode."""
    limits = max(1, ticks // _PLAYOUT_UNIT) << 12 | _MAX_PLAYOUT
    elements = rtp.unpack_header_extensions(*known.set(model.extensions))
    profile, data = rtp.pack_header_extensions([*elements, (number, limits.to_bytes(3))])
    return _HEADER.pack(0x90, 0, 0, 0, 0) + struct.pack("!HH", profile, len(data) // 4) + data


def _payloads(codec: str, data: bytes, size: int, pictures: Iterator[int]) -> list[bytes]:
    picture = next(pictures) % 2**15
    if codec == Codec.VP8:
        return Vp8Encoder._packetize(data, max_payload_size=size, picture_id=picture)
    if codec == Codec.H264:
        return H264Encoder._packetize(H264Encoder._split_bitstream(data), max_payload_size=size)
    if codec == Codec.VP9:
        return vp9.packetize(data, size, picture)
    return av1.packetize(data, size) if codec == Codec.AV1 else [data]
