"""Where WebRTC's sockets are bound, and which addresses a peer is told to reach them at."""

import asyncio
import errno
import random
import socket
from copy import copy
from functools import partial
from ipaddress import ip_address
from itertools import chain

import ifaddr
from aioice import Candidate
from aioice.candidate import candidate_foundation, candidate_priority
from aioice.ice import Connection, StunProtocol, get_host_addresses
from aioice.turn import UDP_SOCKET_BUFFER_SIZE
from aiortc import RTCPeerConnection

from confvfi.errors import ConfvfiError
from confvfi_server.rtc import hooks
from confvfi_server.settings import Settings


class NoPort(Exception):
    """No socket could be opened for a session."""


def family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def media_addresses(settings: Settings) -> list[str]:
    """With none chosen it is all of them, loopback last: some clients try only the first."""
    chosen = [str(address) for address in settings.media_addresses]
    for name in settings.media_interfaces:
        chosen += _addresses_of(name)
    return list(dict.fromkeys(chosen)) or [*get_host_addresses(True, True), "127.0.0.1"]


def check_addresses(settings: Settings) -> None:
    media_addresses(settings)
    for address in map(str, settings.media_addresses):
        try:
            _bind(address, 0).close()
        except OSError as error:
            raise ConfvfiError(f"media_addresses: {address} is not this machine's") from error


def place(peer: RTCPeerConnection, settings: Settings) -> None:
    """Call it before the local description is set."""
    hooks.gather_with(peer, partial(_gather, settings))


async def _gather(
    settings: Settings, connection: Connection, component: int, addresses: list[str]
) -> list[Candidate]:
    """Stands in for aioice's own gathering, which knows no port range or public address."""
    candidates = []
    for bound in _bind_all(media_addresses(settings), settings.media_ports):
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_SOCKET_BUFFER_SIZE)
        host, port = bound.getsockname()[:2]
        foundation = candidate_foundation("host", "udp", host)
        priority = candidate_priority(component, "host")
        protocol = StunProtocol(connection)
        protocol.local_candidate = Candidate(
            foundation, component, "udp", priority, host, port, "host"
        )
        await asyncio.get_running_loop().create_datagram_endpoint(
            lambda protocol=protocol: protocol,  # type: ignore[misc]
            sock=bound,
        )
        hooks.adopt_socket(connection, protocol)
        candidates.append(protocol.local_candidate)
    return _public_first(candidates, settings)


def _public_first(candidates: list[Candidate], settings: Settings) -> list[Candidate]:
    """A one-to-one NAT keeps the port, and a session has the same port on every address."""
    if settings.public_ip is None:
        return candidates
    public = copy(candidates[0])
    public.host = str(settings.public_ip)
    public.foundation = candidate_foundation("host", "udp", public.host)
    return [public, *(candidate for candidate in candidates if candidate.host != public.host)]


def _bind_all(addresses: list[str], ports: tuple[int, int]) -> list[socket.socket]:
    """One socket for each address that works, all on one port."""
    low, high = ports
    start = random.randint(low, high)
    for port in chain(range(start, high + 1), range(low, start)):
        bound: list[socket.socket] = []
        for address in addresses:
            try:
                bound.append(_bind(address, port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    break
        else:
            if bound:
                return bound
            raise NoPort("The relay cannot open a socket")
        for spare in bound:
            spare.close()
    raise NoPort(f"Every UDP port from {low} to {high} is in use")


def _bind(address: str, port: int) -> socket.socket:
    bound = socket.socket(family(address), socket.SOCK_DGRAM)
    try:
        bound.bind((address, port))
    except OSError:
        bound.close()
        raise
    return bound


def _addresses_of(interface: str) -> list[str]:
    adapters = {adapter.nice_name: adapter for adapter in ifaddr.get_adapters()}
    if interface not in adapters:
        raise ConfvfiError(f"media_interfaces: {interface} is not one of {', '.join(adapters)}")
    found = [ip.ip if isinstance(ip.ip, str) else ip.ip[0] for ip in adapters[interface].ips]
    if usable := [address for address in found if not ip_address(address).is_link_local]:
        return usable
    raise ConfvfiError(f"media_interfaces: {interface} has no address")
