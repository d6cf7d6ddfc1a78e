"""Encoded media and sender reports, from aiortc's receivers."""

import asyncio
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from aiortc import RTCPeerConnection, RTCRtpReceiver, rtp
from aiortc.rtcrtpparameters import (
    RTCRtpDecodingParameters,
    RTCRtpReceiveParameters,
    RTCRtpRtxParameters,
)
from aiortc.sdp import MediaDescription, SessionDescription

from confvfi.tasks import Tasks
from confvfi_server.codecs import red
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.rtc.hooks.patching import overhear, override
from confvfi_server.rtc.receive.assembler import Fragment
from confvfi_server.rtc.receive.audio import AudioReceiver
from confvfi_server.rtc.receive.receiver import Feedback, RtpReceiver

_RECEIVER = "_RTCRtpReceiver__"
_MAX_LAYER_NAMES = 8
_SMALL_REQUEST = 4  # packets
_REPEAT_SECONDS = 0.008


def tap_video(
    receiver: RTCRtpReceiver,
    deliver: Callable[[Encoded], None],
    count: Callable[[str, int], None] = lambda fate, packets: None,
) -> None:
    """Take whole encoded frames, by way of an `RtpReceiver` in place of aiortc's jitter buffer.

    That one mixes simulcast layers, and asks for a lost packet only every 200 ms.
    """
    send = Tasks().start
    feedback = Feedback(
        _nack_sender(receiver),
        lambda ssrc: send(receiver._send_rtcp_pli(ssrc)),
        count,
    )
    tap = RtpReceiver(deliver, feedback)

    def add(packet: rtp.RtpPacket, retransmitted: bool) -> tuple[bool, list[Any]]:
        codec = Codec(vars(receiver)[f"{_RECEIVER}codecs"][packet.payload_type].name)
        fragment = Fragment(packet._data, packet.timestamp, bool(packet.marker))
        tap.add(codec, packet.ssrc, packet.sequence_number, fragment, retransmitted=retransmitted)
        return False, []

    override(receiver, f"{_RECEIVER}jitter_buffer", SimpleNamespace(add=add, tap=tap))
    override(receiver, f"{_RECEIVER}nack_generator", None)
    override(receiver, "_run_feedback", lambda: asyncio.sleep(0))
    _pair_layers_with_repairs(receiver)


def tap_audio(receiver: RTCRtpReceiver, deliver: Callable[[Encoded], None]) -> None:
    """Take packets as they arrive, ahead of aiortc's jitter buffer, which stalls on loss."""
    tap = AudioReceiver(deliver, _nack_sender(receiver))

    def add(packet: rtp.RtpPacket, retransmitted: bool) -> tuple[bool, list[Any]]:
        packets = [Encoded(packet.payload, packet.timestamp)]
        if vars(receiver)[f"{_RECEIVER}codecs"][packet.payload_type].name == "red":
            packets = red.unpack(packet.payload, packet.timestamp)
        tap.add(packet.ssrc, packet.sequence_number, packets)
        return False, []

    override(receiver, f"{_RECEIVER}jitter_buffer", SimpleNamespace(add=add))


def describe_sources(peer: RTCPeerConnection, sdp: str) -> None:
    """Tell tapped video receivers what the peer's SDP says of its sources, and aiortc skips."""

    def describe(
        tap: RtpReceiver, section: MediaDescription, agreed: RTCRtpReceiveParameters
    ) -> None:
        groups, types = section.ssrc_group, [codec.payloadType for codec in agreed.codecs]
        tap.simulcast = "a=simulcast:" in sdp or any(group.semantic == "SIM" for group in groups)
        for codec in section.rtp.codecs:
            if codec.payloadType in types and (
                sets := codec.parameters.get("sprop-parameter-sets")
            ):
                tap.sprop = str(sets)
        # aiortc finds a retransmission stream only as the second of exactly two a=ssrc sources.
        for group in groups:
            if group.semantic == "FID" and len(group.items) == 2 and types:
                source, repair = map(int, group.items)
                rtx = RTCRtpRtxParameters(repair)
                agreed.encodings.append(RTCRtpDecodingParameters(source, types[0] or 0, rtx))

    sections = {section.kind: section for section in SessionDescription.parse(sdp).media[::-1]}
    for part in peer.getTransceivers():
        if (tap := _tap(part.receiver)) and part.kind in sections:
            overhear(part.receiver, "receive", partial(describe, tap, sections[part.kind]))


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

    overhear(receiver, "_handle_rtcp_packet", hear)


def _nack_sender(receiver: RTCRtpReceiver) -> Callable[[int, list[int]], object]:
    """A lost request costs a round trip, so small ones go twice. A browser answers once."""
    send = Tasks().start

    async def request(ssrc: int, numbers: list[int]) -> None:
        await receiver._send_rtcp_nack(ssrc, numbers)
        if len(numbers) <= _SMALL_REQUEST:
            await asyncio.sleep(_REPEAT_SECONDS)
            await receiver._send_rtcp_nack(ssrc, numbers)

    return lambda ssrc, numbers: send(request(ssrc, numbers))


def _pair_layers_with_repairs(receiver: RTCRtpReceiver) -> None:
    """A simulcast offer lists no SSRCs, and aiortc drops retransmissions that it cannot place."""
    sources: dict[str, int] = {}
    repairs: dict[str, int] = {}

    def learn(packet: rtp.RtpPacket) -> None:
        repaired = packet.extensions.repaired_rtp_stream_id
        name, table = repaired or packet.extensions.rtp_stream_id, repairs if repaired else sources
        if name and (name in table or len(table) < _MAX_LAYER_NAMES):
            table[name] = packet.ssrc
            if pairs := {repairs[name]: sources[name] for name in repairs.keys() & sources.keys()}:
                override(receiver, f"{_RECEIVER}rtx_ssrc", pairs)

    overhear(receiver, "_handle_rtp_packet", learn)


def _followed_source(receiver: RTCRtpReceiver) -> int | None:
    return tap.source if (tap := _tap(receiver)) else None


def _tap(receiver: RTCRtpReceiver) -> RtpReceiver | None:
    return getattr(vars(receiver)[f"{_RECEIVER}jitter_buffer"], "tap", None)
