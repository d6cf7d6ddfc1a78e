"""Redundant audio (RED, RFC 2198): a packet carries copies of those before it."""

from collections.abc import Sequence

from confvfi_server.common.frames import Encoded

_MAX_OFFSET, _MAX_LENGTH = 2**14, 2**10


def pack(packet: Encoded, earlier: Sequence[Encoded], payload_type: int, size: int) -> bytes:
    """`earlier` is oldest first. Copies that do not fit the format, or `size`, are left out."""
    headers, blocks = bytes([payload_type]), packet.data
    for copy in reversed(earlier):
        offset, length = (packet.timestamp - copy.timestamp) % 2**32, len(copy.data)
        fits = length < _MAX_LENGTH and len(headers + blocks) + 4 + length <= size
        if fits and 0 < offset < _MAX_OFFSET:
            header = (0x80 | payload_type) << 24 | offset << 10 | length
            headers, blocks = header.to_bytes(4) + headers, copy.data + blocks
    return headers + blocks


def unpack(payload: bytes, timestamp: int) -> list[Encoded]:
    """The copies, and then the packet itself. Nothing, if the payload is cut short."""
    count = next((n for n, byte in enumerate(payload[::4]) if byte < 0x80), None)
    if count is None:
        return []
    packets, at = [], 4 * count + 1
    for index in range(count):
        header = int.from_bytes(payload[4 * index : 4 * index + 4])
        offset, end = (header >> 10) % _MAX_OFFSET, at + header % _MAX_LENGTH
        packets.append(Encoded(payload[at:end], (timestamp - offset) % 2**32))
        at = end
    return [*packets, Encoded(payload[at:], timestamp)] if at <= len(payload) else []
