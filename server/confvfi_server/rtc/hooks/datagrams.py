"""Short cuts for RTP, past the layers that aiortc and aioice put around each datagram."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pylibsrtp
from aiortc import RTCPeerConnection, RTCRtpTransceiver, rtp

_RTP_VERSION = 2
_FULL_DATAGRAM = 900  # bytes: more of its frame is likely to follow
_FAIR_READS, _READS_AT_ONCE = 3, 64
_MAX_DATAGRAM = 2048  # asyncio would set 256 kB aside for each


def receive_directly(peer: RTCPeerConnection) -> None:
    """Handle a connected peer's RTP as it is read, with no try as STUN, no queue and no task."""
    for dtls in {part.receiver.transport for part in peer.getTransceivers()}:
        for protocol in dtls.transport._connection._protocols:
            _short_cut(dtls, protocol)


def _short_cut(dtls: Any, protocol: Any) -> None:
    connection, the_long_way = dtls.transport._connection, protocol.datagram_received

    def received(data: bytes, address: tuple[Any, ...]) -> None:
        """asyncio reads one datagram a turn, so a busy loop would make the sender seem late."""
        handle(data, address)
        for count in range(_READS_AT_ONCE):
            others_wait = count >= _FAIR_READS and len(data) < _FULL_DATAGRAM
            if others_wait or protocol.transport.is_closing():
                return
            try:
                data, address = protocol.transport._sock.recvfrom(_MAX_DATAGRAM)
            except OSError:
                return
            handle(data, address)

    def handle(data: bytes, address: tuple[Any, ...]) -> None:
        pair = connection._nominated.get(1)
        chosen = pair and pair.protocol is protocol and pair.remote_addr == address[:2]
        if not (chosen and data and data[0] >> 6 == _RTP_VERSION) or rtp.is_rtcp(data):
            the_long_way(data, address)
            return
        pair.stats.packets_received += 1
        try:
            packet = dtls._rx_srtp.unprotect(data)
        except (pylibsrtp.Error, ValueError):  # a replay, damaged, or too long
            return
        with suppress(StopIteration):  # nothing that it awaits ever waits
            dtls._handle_rtp_data(packet, arrival_time_ms=int(time.monotonic() * 1000)).send(None)

    protocol.datagram_received = received
    protocol.transport.max_size = _MAX_DATAGRAM


def take_socket(
    transceiver: RTCRtpTransceiver,
) -> tuple[socket.socket, Callable[[bytes, object], None]]:
    """Stop a connection reading its one socket. Returns a twin, and where to hand datagrams in."""
    connection: Any = transceiver.receiver.transport.transport._connection
    [protocol] = connection._protocols
    udp = protocol.transport.get_extra_info("socket")
    protocol.transport._loop._remove_reader(udp.fileno())  # no `pause_reading` in early 3.11
    # Past `receive_directly`, which would read on.
    return udp.dup(), partial(type(protocol).datagram_received, protocol)
