"""Every use of aiortc's and aioice's private parts. Each hook has a test, and aiortc is pinned."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

from aioice.ice import Connection, StunProtocol
from aiortc import (
    RTCDtlsTransport,
    RTCPeerConnection,
    RTCRtpCodecParameters,
    RTCRtpHeaderExtensionParameters,
    RTCRtpReceiver,
    RTCRtpSender,
    rtp,
)
from aiortc.codecs import CODECS, HEADER_EXTENSIONS
from aiortc.rtcdtlstransport import State
from aiortc.rtcpeerconnection import find_common_codecs
from aiortc.rtcrtpreceiver import RemoteStreamTrack
from aiortc.stats import RTCStatsReport

from confvfi_server.frames import Codec, Encoded
from confvfi_server.rtc.assembler import Piece
from confvfi_server.rtc.intake import Feedback, Intake

_RECEIVER = "_RTCRtpReceiver__"
_MOST_LAYER_NAMES = 8
_MAIN_AND_HIGH_PROFILES = ("4d001f", "640c1f", "64001f")


def accept_all_h264_profiles() -> None:
    """aiortc negotiates only Baseline, though its decoder reads Main and High too."""
    codecs = CODECS["video"]
    baseline, rtx = codecs[2:4]
    for profile in _MAIN_AND_HIGH_PROFILES:
        parameters = baseline.parameters | {"profile-level-id": profile}
        if all(codec.parameters != parameters for codec in codecs):
            number = codecs[0].payloadType + len(codecs)  # type: ignore[operator]
            codecs.append(replace(baseline, payloadType=number, parameters=parameters))
            codecs.append(replace(rtx, payloadType=number + 1, parameters={"apt": number}))


def accept_layer_names() -> None:
    """Simulcast layers and their retransmissions are named in these header extensions."""
    for number, name in enumerate(("rtp-stream-id", "repaired-rtp-stream-id"), start=10):
        extension = RTCRtpHeaderExtensionParameters(
            number, f"urn:ietf:params:rtp-hdrext:sdes:{name}"
        )
        if extension not in HEADER_EXTENSIONS["video"]:
            HEADER_EXTENSIONS["video"].append(extension)


def usable_codecs(kind: str, offered: list[RTCRtpCodecParameters]) -> list[RTCRtpCodecParameters]:
    """The offered codecs that aiortc would agree to, in the offer's order."""
    return find_common_codecs(CODECS[kind], offered)


def signs_of_life(peer: RTCPeerConnection) -> int:
    """A count that rises while anything at all is heard from the other end."""
    return sum(
        pair.stats.packets_received + pair.stats.requests_received + pair.stats.responses_received
        for connection in _ice_connections(peer)
        for pair in connection._nominated.values()
    )


def tap_video(
    receiver: RTCRtpReceiver,
    deliver: Callable[[Encoded], None],
    count: Callable[[str, int], None] = lambda fate, packets: None,
) -> None:
    """Take whole encoded frames, by way of an `Intake` in place of aiortc's jitter buffer.

    That one mixes simulcast layers, and asks for a lost packet only every 200 ms.
    """
    errands: set[asyncio.Task[None]] = set()

    def send(errand: Coroutine[Any, Any, None]) -> None:
        errands.add(task := asyncio.create_task(errand))
        task.add_done_callback(errands.discard)

    feedback = Feedback(
        lambda ssrc, numbers: send(receiver._send_rtcp_nack(ssrc, numbers)),
        lambda ssrc: send(receiver._send_rtcp_pli(ssrc)),
        count,
    )
    intake = Intake(deliver, feedback)

    def add(packet: rtp.RtpPacket, retransmitted: bool) -> tuple[bool, list[Any]]:
        codec = Codec(vars(receiver)[f"{_RECEIVER}codecs"][packet.payload_type].name)
        piece = Piece(packet._data, packet.timestamp, bool(packet.marker))
        intake.add(codec, packet.ssrc, packet.sequence_number, piece, retransmitted=retransmitted)
        return False, []

    _replace(receiver, f"{_RECEIVER}jitter_buffer", SimpleNamespace(add=add, intake=intake))
    _replace(receiver, f"{_RECEIVER}nack_generator", None)
    _replace(receiver, "_run_feedback", lambda: asyncio.sleep(0))
    _pair_layers_with_repairs(receiver)


def tap_audio(receiver: RTCRtpReceiver, deliver: Callable[[Encoded], None]) -> None:
    """Take packets as they arrive, ahead of aiortc's jitter buffer, which stalls on loss."""

    def add(packet: rtp.RtpPacket, retransmitted: bool) -> tuple[bool, list[Any]]:
        if packet.payload:
            deliver(Encoded(packet.payload, packet.timestamp))
        return False, []

    _replace(receiver, f"{_RECEIVER}jitter_buffer", SimpleNamespace(add=add, intake=None))


async def ask_for_key_frame(receiver: RTCRtpReceiver) -> None:
    """Send a tapped receiver's publisher a PLI. Before its first frame there is no need."""
    if (source := _followed_source(receiver)) is not None:
        await receiver._send_rtcp_pli(source)


def on_sender_report(receiver: RTCRtpReceiver, callback: Callable[[int, float], None]) -> None:
    """Hear which RTP timestamp of a tapped receiver goes with which NTP time, in seconds."""

    def hear(packet: rtp.AnyRtcpPacket) -> None:
        if isinstance(packet, rtp.RtcpSrPacket) and _followed_source(receiver) in (
            None,
            packet.ssrc,
        ):
            callback(packet.sender_info.rtp_timestamp, packet.sender_info.ntp_timestamp / 2**32)

    _overhear(receiver, "_handle_rtcp_packet", hear)


def on_key_frame_request(sender: RTCRtpSender, callback: Callable[[], None]) -> None:
    """Hear a viewer's PLI, which aiortc would only pass to an encoder of its own."""
    _replace(sender, "_send_keyframe", callback)


def on_reception_report(
    sender: RTCRtpSender,
    estimate: Callable[[int], None],
    loss: Callable[[float], None],
    requested: Callable[[int], None],
) -> None:
    """Hear a viewer's bandwidth estimate, its share of lost packets, and how many it asks for."""

    def hear(packet: rtp.AnyRtcpPacket) -> None:
        if isinstance(packet, rtp.RtcpRrPacket | rtp.RtcpSrPacket):
            for report in packet.reports:
                if report.ssrc == sender._ssrc:
                    loss(report.fraction_lost / 256)
        elif isinstance(packet, rtp.RtcpRtpfbPacket):
            requested(len(packet.lost))
        elif isinstance(packet, rtp.RtcpPsfbPacket) and packet.fmt == rtp.RTCP_PSFB_APP:
            with suppress(ValueError):  # another application's message
                estimate(rtp.unpack_remb_fci(packet.fci)[0])

    _overhear(sender, "_handle_rtcp_packet", hear)


class PlainTransport(RTCDtlsTransport):
    """Carries aiortc's senders and receivers on bare datagrams, with no ICE, DTLS or SRTP."""

    def __init__(self, send: Callable[[bytes, bool], None]) -> None:
        """`send` takes a datagram, and whether it is RTCP."""
        super().__init__(None, [None])  # type: ignore[arg-type, list-item]
        self._send = send
        self._set_state(State.CONNECTED)

    def receiver(self, kind: str, own_ssrc: int) -> RTCRtpReceiver:
        receiver = RTCRtpReceiver(kind, self)
        _replace(receiver, "_track", RemoteStreamTrack(kind))
        receiver._set_rtcp_ssrc(own_ssrc)
        return receiver

    def sender(self, kind: str, ssrc: int) -> RTCRtpSender:
        sender = RTCRtpSender(kind, self)
        _replace(sender, "_ssrc", ssrc)
        return sender

    async def take(self, data: bytes) -> None:
        if rtp.is_rtcp(data):
            await self._handle_rtcp_data(data)
        else:
            await self._handle_rtp_data(data, int(time.monotonic() * 1000))

    async def _send_rtp(self, data: bytes) -> None:
        self._send(data, rtp.is_rtcp(data))

    def _get_stats(self) -> RTCStatsReport:
        return RTCStatsReport()


def _pair_layers_with_repairs(receiver: RTCRtpReceiver) -> None:
    """A simulcast offer lists no SSRCs, and aiortc drops retransmissions that it cannot place."""
    sources: dict[str, int] = {}
    repairs: dict[str, int] = {}

    def learn(packet: rtp.RtpPacket) -> None:
        repaired = packet.extensions.repaired_rtp_stream_id
        name, table = repaired or packet.extensions.rtp_stream_id, repairs if repaired else sources
        if name and (name in table or len(table) < _MOST_LAYER_NAMES):
            table[name] = packet.ssrc
            if pairs := {repairs[name]: sources[name] for name in repairs.keys() & sources.keys()}:
                _replace(receiver, f"{_RECEIVER}rtx_ssrc", pairs)

    _overhear(receiver, "_handle_rtp_packet", learn)


def _followed_source(receiver: RTCRtpReceiver) -> int | None:
    intake: Intake | None = vars(receiver)[f"{_RECEIVER}jitter_buffer"].intake
    return intake.source if intake else None


def _overhear(target: object, method: str, listener: Callable[[Any], None]) -> None:
    handle = getattr(target, method)

    def heard(packet: Any, **details: Any) -> Any:
        listener(packet)
        return handle(packet, **details)

    setattr(target, method, heard)


def gather_with(peer: RTCPeerConnection, gather: Callable[..., object]) -> None:
    """Have `gather(connection, component, addresses)` find the local candidates."""
    for connection in _ice_connections(peer):
        _replace(connection, "get_component_candidates", partial(gather, connection))


def adopt_socket(connection: Connection, protocol: StunProtocol) -> None:
    connection._protocols.append(protocol)


def _ice_connections(peer: RTCPeerConnection) -> set[Any]:
    return {part.receiver.transport.transport._connection for part in peer.getTransceivers()}


def _replace(target: object, name: str, value: object) -> None:
    getattr(target, name)  # fails loudly if aiortc has renamed it
    setattr(target, name, value)
