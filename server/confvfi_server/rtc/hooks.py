"""Every use of aiortc's and aioice's private parts. Each hook has a test, and aiortc is pinned."""

import queue
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from aioice.ice import get_host_addresses
from aiortc import RTCPeerConnection, RTCRtpCodecParameters, RTCRtpReceiver, RTCRtpSender
from aiortc.codecs import CODECS, is_keyframe
from aiortc.rtcpeerconnection import find_common_codecs
from aiortc.rtp import RtpPacket

from confvfi_server.frames import Encoded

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


def usable_codecs(kind: str, offered: list[RTCRtpCodecParameters]) -> list[RTCRtpCodecParameters]:
    """The offered codecs that aiortc would agree to, in the offer's order."""
    return find_common_codecs(CODECS[kind], offered)


def bind_media(peer: RTCPeerConnection, addresses: Sequence[str]) -> None:
    """Choose where media is received; none means everywhere, with loopback, which aioice omits.

    Call it before the local description is set.
    """
    chosen = list(addresses) or [*get_host_addresses(use_ipv4=True, use_ipv6=True), "127.0.0.1"]
    for connection in _ice_connections(peer):

        def gather(component: int, addresses: list[str], connection: Any = connection) -> Any:
            return type(connection).get_component_candidates(connection, component, chosen)

        connection.get_component_candidates = gather


def signs_of_life(peer: RTCPeerConnection) -> int:
    """A count that rises while anything at all is heard from the other end."""
    return sum(
        pair.stats.packets_received + pair.stats.requests_received + pair.stats.responses_received
        for connection in _ice_connections(peer)
        for pair in connection._nominated.values()
    )


def tap_video(receiver: RTCRtpReceiver, deliver: Callable[[Encoded], None]) -> None:
    """Take whole encoded frames, with their RTP timestamps, in place of aiortc's decoder."""

    class Tap(queue.Queue[None]):
        def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
            if item is None:  # tells aiortc's idle decoder thread to end
                super().put(None)
            else:
                codec, frame = item
                deliver(Encoded(frame.data, frame.timestamp, is_keyframe(codec, frame.data)))

    _replace(receiver, "_RTCRtpReceiver__decoder_queue", Tap())
    # Its mapper takes any step back for a wrap-around.
    _replace(receiver, "_RTCRtpReceiver__timestamp_mapper", SimpleNamespace(map=int))


def tap_audio(receiver: RTCRtpReceiver, deliver: Callable[[Encoded], None]) -> None:
    """Take packets as they arrive, ahead of aiortc's jitter buffer, which stalls on loss."""

    def add(packet: RtpPacket, retransmitted: bool) -> tuple[bool, list[Any]]:
        if packet.payload:
            deliver(Encoded(packet.payload, packet.timestamp))
        return False, []

    _replace(receiver, "_RTCRtpReceiver__jitter_buffer", SimpleNamespace(add=add))


async def ask_for_key_frame(receiver: RTCRtpReceiver) -> None:
    """Send the publisher a PLI. Before its first packet there is no need."""
    if last := vars(receiver)["_RTCRtpReceiver__last_packet"]:
        await receiver._send_rtcp_pli(last[2].ssrc)


def on_key_frame_request(sender: RTCRtpSender, callback: Callable[[], None]) -> None:
    """Hear a viewer's PLI, which aiortc would only pass to an encoder of its own."""
    _replace(sender, "_send_keyframe", callback)


def _ice_connections(peer: RTCPeerConnection) -> set[Any]:
    return {part.receiver.transport.transport._connection for part in peer.getTransceivers()}


def _replace(target: object, name: str, value: object) -> None:
    getattr(target, name)  # fails loudly if aiortc has renamed it
    setattr(target, name, value)
