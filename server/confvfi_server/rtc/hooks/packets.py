"""A lean loop in place of aiortc's own for making RTP packets: it runs for every viewer."""

import asyncio
import itertools
import logging
import secrets
import struct
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from aiortc import RTCRtpSender, rtp
from aiortc.codecs.h264 import H264Encoder
from aiortc.codecs.vpx import Vp8Encoder

from confvfi_server.codecs import av1, vp9
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.rtc.hooks.patching import override

log = logging.getLogger(__name__)

_SENDER = "_RTCRtpSender__"
_HEADER = struct.Struct("!BBHLL")
_SEND_TIME = b"\xff\xfe\xfd"  # holds the place of abs-send-time: no mid has these bytes
_SEND_TIME_RATE = 2**18
_RESEND_PAUSE = 0.1  # seconds


class _History:
    """A retransmission buffer. Packets are kept as sent, and parsed only when asked for.

    A narrow link loses packets for being full, so each needless retransmission loses another.
    """

    def __init__(self, extensions: rtp.HeaderExtensionsMap) -> None:
        self._packets: dict[int, bytes] = {}
        self._resent: dict[int, tuple[float, int]] = {}  # when last, and how often
        self._extensions = extensions

    def keep(self, number: int, data: bytes) -> None:
        slot = number % rtp.RTP_HISTORY_SIZE
        self._packets[slot] = data
        self._resent.pop(slot, None)

    def clear(self) -> None:
        self._packets.clear()

    def get(self, slot: int) -> rtp.RtpPacket | None:
        """From the third request on, the last copy is more likely in a queue than lost."""
        now, (last, count) = time.monotonic(), self._resent.get(slot, (0, 0))
        if slot not in self._packets or (count > 1 and now - last < _RESEND_PAUSE * (count - 1)):
            return None
        self._resent[slot] = now, count + 1
        return rtp.RtpPacket.parse(self._packets[slot], self._extensions)


def send_from(sender: RTCRtpSender, take: Callable[[], Awaitable[Encoded]]) -> None:
    """Send the frames that `take` gives. Call it before the sender starts."""

    async def run() -> None:
        vars(sender)[f"{_SENDER}rtp_started"].set()
        try:
            await _send_all(sender, take)
        except (asyncio.CancelledError, ConnectionError):
            pass
        except Exception:
            log.exception("A sender failed")
        vars(sender)[f"{_SENDER}rtp_exited"].set()

    override(sender, "_run_rtp", run)


async def _send_all(sender: Any, take: Callable[[], Awaitable[Encoded]]) -> None:
    """Keeps up the fields from which aiortc makes reports and retransmissions."""
    state, is_video = vars(sender), sender.kind == "video"
    codec, extensions = state[f"{_SENDER}codec"], state[f"{_SENDER}rtp_header_extensions_map"]
    override(sender, f"{_SENDER}rtp_history", history := _History(extensions))
    override(sender, f"{_SENDER}rtp_clock_rate", codec.clockRate)
    model = rtp.RtpPacket()
    model.extensions.mid = state[f"{_SENDER}mid"]
    model.extensions.abs_send_time = int.from_bytes(_SEND_TIME)
    empty = model.serialize(extensions)
    max_size = sender.transport._max_rtp_length - state[f"{_SENDER}rtp_overhead"]
    origin, pictures = secrets.randbits(32), itertools.count(secrets.randbits(15))
    numbers = itertools.count(secrets.randbits(15))  # far from a wrap, as SRTP would like
    for index in itertools.count():
        frame = await take()
        now, timestamp = time.monotonic(), (origin + frame.timestamp) % 2**32
        state[f"{_SENDER}rtp_time"], state[f"{_SENDER}rtp_timestamp"] = now, timestamp
        sent_at = (int(now * _SEND_TIME_RATE) % 2**24).to_bytes(3)
        extension = empty[_HEADER.size :].replace(_SEND_TIME, sent_at)
        payloads = _payloads(codec.name, frame.data, max_size, pictures)
        if is_video and frame.is_key:  # nothing before it is needed any more
            history.clear()
        for count, payload in enumerate(payloads, start=1):
            # The marker ends a video frame, and starts a talkspurt.
            marked = count == len(payloads) if is_video else index == 0
            number = next(numbers) % 2**16
            kind = marked << 7 | codec.payloadType
            header = _HEADER.pack(empty[0], kind, number, timestamp, sender._ssrc)
            history.keep(number, data := header + extension + payload)
            await sender.transport._send_rtp(data)
        budget = state[f"{_SENDER}rtx_budget"] + len(payloads)
        state[f"{_SENDER}rtx_budget"] = min(budget, rtp.RTP_HISTORY_SIZE)
        state[f"{_SENDER}octet_count"] += sum(map(len, payloads))
        state[f"{_SENDER}packet_count"] += len(payloads)


def _payloads(codec: str, data: bytes, size: int, pictures: Iterator[int]) -> list[bytes]:
    picture = next(pictures) % 2**15
    if codec == Codec.VP8:
        return Vp8Encoder._packetize(data, max_payload_size=size, picture_id=picture)
    if codec == Codec.H264:
        return H264Encoder._packetize(H264Encoder._split_bitstream(data), max_payload_size=size)
    if codec == Codec.VP9:
        return vp9.packetize(data, size, picture)
    return av1.packetize(data, size) if codec == Codec.AV1 else [data]
