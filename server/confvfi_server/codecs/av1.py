"""AV1 in RTP (AOMedia's payload format). A frame is a temporal unit of OBUs with size fields."""

from collections.abc import Iterator

_CONTINUES, _UNFINISHED, _NEW_SEQUENCE = 0x80, 0x40, 0x08  # Z, Y and N of an aggregation header
_HAS_EXTENSION, _HAS_SIZE = 0x04, 0x02  # of an OBU's header
_SEQUENCE_HEADER = 1
_FRAME_HEADERS = (3, 6)
_NOT_SENT = (2, 8, 15)  # temporal delimiters, tile lists and padding
_DELIMITER = b"\x12\x00"
_MAX_LENGTH_BYTES = 2  # of an element in a packet


def is_key(frame: bytes) -> bool:
    """A sequence header, and then a frame header that starts a new picture of type KEY_FRAME."""
    has_sequence = False
    for header, body in _obus(frame):
        has_sequence |= _type(header) == _SEQUENCE_HEADER
        if _type(header) in _FRAME_HEADERS:
            return has_sequence and body[:1] < b"\x20"
    return False


def starts_key(payload: bytes) -> bool:
    """Not every sender sets N, but each begins with the sequence header."""
    if not payload or payload[0] & _CONTINUES:
        return False
    return any(_type(element) == _SEQUENCE_HEADER for element in _elements(payload) if element)


def depacketize(payloads: list[bytes]) -> bytes:
    obus: list[bytearray] = []
    for payload in filter(None, payloads):
        for index, element in enumerate(_elements(payload)):
            if index or not (obus and payload[0] & _CONTINUES):
                obus.append(bytearray())
            obus[-1] += element
    sized = [
        bytes([header[0] | _HAS_SIZE]) + header[1:] + _leb128(len(body)) + body
        for obu in obus
        for header, body in _obus(bytes(obu))
    ]
    return b"".join([_DELIMITER, *sized]) if sized else b""


def packetize(frame: bytes, size: int) -> list[bytes]:
    """Packets part only inside an OBU: Chromium takes any other break for the end of a frame."""
    payloads = [bytearray([_NEW_SEQUENCE * is_key(frame)])]
    for header, body in _obus(frame):
        obu = bytes([header[0] & ~_HAS_SIZE]) + header[1:] + body
        while obu:
            room = size - len(payloads[-1]) - _MAX_LENGTH_BYTES
            if len(obu) <= room:  # it may end here only if the next one can start
                room = max(1, room - _MAX_LENGTH_BYTES - 1)
            element, obu = obu[:room], obu[room:]
            payloads[-1] += _leb128(len(element)) + element
            if obu:
                payloads[-1][0] |= _UNFINISHED
                payloads.append(bytearray([_CONTINUES]))
    return [bytes(payload) for payload in payloads]


def _type(obu: bytes) -> int:
    return obu[0] >> 3 & 0x0F


def _obus(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The header and the body of each OBU that RTP carries."""
    at = 0
    while at < len(data):
        header = data[at : at + (2 if data[at] & _HAS_EXTENSION else 1)]
        at += len(header)
        size, at = _read_leb128(data, at) if header[0] & _HAS_SIZE else (len(data), at)
        if _type(header) not in _NOT_SENT:
            yield header, data[at : at + size]
        at += size


def _elements(payload: bytes) -> Iterator[bytes]:
    """Where the aggregation header counts them, the last has no length."""
    at, left = 1, payload[0] >> 4 & 3
    while at < len(payload):
        size, at = (len(payload), at) if left == 1 else _read_leb128(payload, at)
        yield payload[at : at + size]
        at, left = at + size, left - 1


def _read_leb128(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 8]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    return 0, len(data)


def _leb128(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _leb128(value >> 7)
