"""What lies under senders and receivers: aioice's connections, or bare datagrams."""

import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from aioice.ice import Connection, StunProtocol
from aioice.stun import TransactionError
from aiortc import RTCDtlsTransport, RTCPeerConnection, RTCRtpReceiver, RTCRtpSender, rtp
from aiortc.rtcdtlstransport import State
from aiortc.rtcrtpreceiver import RemoteStreamTrack
from aiortc.stats import RTCStatsReport

from confvfi_server.rtc.hooks.patching import override


class PlainTransport(RTCDtlsTransport):
    """A transport of bare datagrams for senders and receivers, with no ICE, DTLS or SRTP."""

    def __init__(self, send: Callable[[bytes, bool], None]) -> None:
        """`send` takes a datagram, and whether it is RTCP."""
        super().__init__(None, [None])  # type: ignore[arg-type, list-item]
        self._send = send
        self._set_state(State.CONNECTED)

    def receiver(self, kind: str, own_ssrc: int) -> RTCRtpReceiver:
        receiver = RTCRtpReceiver(kind, self)
        override(receiver, "_track", RemoteStreamTrack(kind))
        receiver._set_rtcp_ssrc(own_ssrc)
        return receiver

    def sender(self, kind: str, ssrc: int) -> RTCRtpSender:
        sender = RTCRtpSender(kind, self)
        override(sender, "_ssrc", ssrc)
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


def packets_heard(peer: RTCPeerConnection) -> int:
    """A count that rises while anything at all is heard from the other end."""
    return sum(
        pair.stats.packets_received + pair.stats.requests_received + pair.stats.responses_received
        for connection in _ice_connections(peer)
        for pair in connection._nominated.values()
    )


def outlive_consent(peer: RTCPeerConnection) -> None:
    """Keep sending consent checks (RFC 7675), but do not hang up when they go unanswered."""

    async def request(send: Any, *details: Any, consent: bool = False) -> Any:
        with suppress(TransactionError) if consent else nullcontext():
            return await send(*details, consent=consent)

    for connection in _ice_connections(peer):
        override(connection, "_pair_request", partial(request, connection._pair_request))


def gather_with(peer: RTCPeerConnection, gather: Callable[..., object]) -> None:
    """Have `gather(connection, component, addresses)` find the local candidates."""
    for connection in _ice_connections(peer):
        override(connection, "get_component_candidates", partial(gather, connection))


def adopt_socket(connection: Connection, protocol: StunProtocol) -> None:
    connection._protocols.append(protocol)


def _ice_connections(peer: RTCPeerConnection) -> set[Any]:
    return {part.receiver.transport.transport._connection for part in peer.getTransceivers()}
