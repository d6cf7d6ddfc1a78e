"""Short cuts for RTP, past the layers that aiortc and aioice put around each datagram."""

import socket
from collections.abc import Callable

from aiortc import RTCRtpTransceiver


def take_socket(
    transceiver: RTCRtpTransceiver,
) -> tuple[socket.socket, Callable[[bytes, object], None]]:
    """Stop a connection reading its one socket. Returns a twin, and where to hand datagrams in."""
    [protocol] = transceiver.receiver.transport.transport._connection._protocols
    protocol.transport.pause_reading()
    return protocol.transport.get_extra_info("socket").dup(), protocol.datagram_received
