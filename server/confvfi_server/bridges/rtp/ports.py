"""A plain RTP bridge's UDP sockets, which last as long as the bridge and hear only its peer."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address

from confvfi_server.common.errors import HttpError
from confvfi_server.settings.bridges import RtpConfig

_LARGEST_DATAGRAM = 65535
_BUFFER_BYTES = 2**21  # a key frame comes as one burst
_READS_AT_ONCE = 64

Hear = Callable[[int, int, bytes], None]  # our port, the peer's port, the datagram


class Ports:
    def __init__(self, config: RtpConfig, hear: Hear) -> None:
        self._config = config
        self._hear = hear
        self._sockets: dict[int, socket.socket] = {}
        try:
            for port in config.source.ports:
                self._open(port)
            self.outgoing = self._open(config.send_from_port or 0)
        except HttpError:
            self.close()
            raise

    def send(self, port: int, peer_port: int, data: bytes) -> None:
        with suppress(OSError):  # a full buffer is packet loss, and RTP copes with that
            self._sockets[port].sendto(data, (str(self._config.peer), peer_port))

    def close(self) -> None:
        while self._sockets:
            _, udp = self._sockets.popitem()
            asyncio.get_running_loop().remove_reader(udp)
            udp.close()

    def _open(self, port: int) -> int:
        address = self._config.listen
        udp = socket.socket(
            socket.AF_INET6 if address.version == 6 else socket.AF_INET, socket.SOCK_DGRAM
        )
        try:
            udp.bind((str(address), port))
        except OSError as error:
            udp.close()
            cause = os.strerror(error.errno or 0)
            reason = f"cannot listen on {address} UDP port {port}: {cause}"
            raise HttpError(HTTPStatus.CONFLICT, reason) from error
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        port = int(udp.getsockname()[1])
        self._sockets[port] = udp
        asyncio.get_running_loop().add_reader(udp, self._read, port)
        return port

    def _read(self, port: int) -> None:
        for _ in range(_READS_AT_ONCE):
            try:
                data, (host, peer_port, *_) = self._sockets[port].recvfrom(_LARGEST_DATAGRAM)
            except OSError:
                return
            if ip_address(host) == self._config.peer:
                self._hear(port, peer_port, data)
