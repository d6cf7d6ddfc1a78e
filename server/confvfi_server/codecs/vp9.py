"""VP9 in RTP (RFC 9628), and as much of its bitstream as that needs."""

import struct

# The first byte of a payload descriptor.
_PICTURE_ID, _INTER, _LAYERS, _FLEXIBLE, _BEGINS, _ENDS, _STRUCTURE = (128 >> n for n in range(7))
_SIZES, _GROUP = 0x10, 0x08  # what a scalability structure holds
_SYNC_CODE = b"\x49\x83\x42"
_MAX_DESCRIPTOR = 8  # of those that the relay writes
_MAX_LAYERS = 8


def is_key(frame: bytes) -> bool:
    """For profile 0, the only one that is negotiated."""
    return frame[1:4] == _SYNC_CODE and frame[0] & 0xFC == 0x80


def starts_key(payload: bytes) -> bool:
    return is_key(_body(payload)) and bool(payload[0] & _BEGINS)


def depacketize(payloads: list[bytes]) -> bytes:
    """One picture. Its spatial layers, if it has several, become a superframe (annex B)."""
    layers: list[bytearray] = []
    for payload in filter(None, payloads):
        if not layers or (payload[0] & _BEGINS and len(layers) < _MAX_LAYERS):
            layers.append(bytearray())
        layers[-1] += _body(payload)
    if len(layers) < 2:
        return b"".join(layers)
    marker = 0xD8 | len(layers) - 1  # with sizes of four bytes
    index = struct.pack(f"<B{len(layers)}LB", marker, *map(len, layers), marker)
    return b"".join([*layers, index])


def packetize(frame: bytes, size: int, picture_id: int) -> list[bytes]:
    """A superframe goes as one layer. SFUs know a key frame by its scalability structure."""
    key, step, payloads = is_key(frame), size - _MAX_DESCRIPTOR, []
    for at in range(0, len(frame), step):
        structure = _structure(frame) if key and not at else b""
        flags = _PICTURE_ID | _INTER * (not key) | _STRUCTURE * bool(structure)
        flags |= _BEGINS * (not at) | _ENDS * (at + step >= len(frame))
        descriptor = struct.pack("!BH", flags, 0x8000 | picture_id) + structure
        payloads.append(descriptor + frame[at : at + step])
    return payloads


def _structure(key_frame: bytes) -> bytes:
    """The picture's size follows the sync code and four bits of colour."""
    size = int.from_bytes(key_frame[4:9]) >> 4
    return struct.pack("!BHH", _SIZES, ((size >> 16) + 1) % 2**16, (size + 1) % 2**16)


def _body(payload: bytes) -> bytes:
    """What follows the descriptor: nothing, if that is cut short."""
    try:
        flags, at = payload[0], 1
        if flags & _PICTURE_ID:
            at += 1 + (payload[at] >> 7)
        if flags & _LAYERS:
            at += 1 if flags & _FLEXIBLE else 2
        more_references = flags & _FLEXIBLE and flags & _INTER
        while more_references:
            more_references, at = payload[at] & 1, at + 1
        if flags & _STRUCTURE:
            structure, at = payload[at], at + 1
            if structure & _SIZES:
                at += 4 * (1 + (structure >> 5))
            if structure & _GROUP:
                pictures, at = payload[at], at + 1
                for _ in range(pictures):
                    at += 1 + (payload[at] >> 2 & 3)
    except IndexError:
        return b""
    return payload[at:]
