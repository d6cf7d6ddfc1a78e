"""Puts one source's RTP packets together into frames that can be decoded."""

from dataclasses import dataclass

from aiortc.codecs.h264 import h264_is_keyframe
from aiortc.codecs.vpx import vp8_is_keyframe

from confvfi_server.common.frames import Codec, Encoded

_MAX_PACKETS = 2048  # over 2 MB: enough for a 4K key frame
_START_CODE, _NAL_TYPE, _SPS = b"\0\0\0\1", 0x1F, 7


@dataclass(frozen=True)
class Fragment:
    """The depacketized payload of one RTP packet."""

    data: bytes  # empty for padding
    timestamp: int
    marker: bool


class Assembler:
    """A packet buffer, by unwrapped sequence number.

    A frame leaves only when it is whole, and is a key frame or follows one without a break.
    """

    def __init__(self, codec: Codec) -> None:
        self.next: int | None = None  # the first packet of the next frame; None until a key frame
        self._codec = codec
        self._fragments: dict[int, Fragment] = {}
        self._starts: set[int] = set()  # packets that may begin a key frame
        self._broken = False

    def add(self, number: int, fragment: Fragment) -> list[Encoded]:
        if self.next is not None and number < self.next:
            return []
        self._fragments[number] = fragment
        if self._may_start_key(fragment.data):
            self._starts.add(number)
        if len(self._fragments) > _MAX_PACKETS:
            self.give_up(min(self._fragments))
        frames = self._in_order()
        # A whole key frame need not wait for the holes before it.
        for start in sorted(self._starts):
            if (end := self._end_of_frame(start)) and self._is_key(self._join(start, end)):
                self.give_up(start - 1)
                self.next = start
                return frames + self._in_order()
        return frames

    def give_up(self, number: int) -> None:
        """Stop waiting for everything up to a packet. Only a key frame can follow."""
        self._broken |= self.next is not None
        self.next = None
        self._fragments = {
            later: fragment for later, fragment in self._fragments.items() if later > number
        }
        self._starts = {later for later in self._starts if later > number}

    def _in_order(self) -> list[Encoded]:
        frames = []
        while self.next is not None and (end := self._end_of_frame(self.next)):
            if data := self._join(self.next, end):
                timestamp = self._fragments[self.next].timestamp
                frames.append(Encoded(data, timestamp, self._is_key(data), self._broken))
                self._broken = False
            for number in range(self.next, end):
                del self._fragments[number]
                self._starts.discard(number)
            self.next = end
        return frames

    def _end_of_frame(self, start: int) -> int | None:
        """One past the last packet of the frame that begins at `start`, if all of it is here."""
        number = start
        while fragment := self._fragments.get(number):
            if fragment.timestamp != self._fragments[start].timestamp:
                return number
            number += 1
            if fragment.marker or not self._fragments[start].data:
                return number
        return None

    def _join(self, start: int, end: int) -> bytes:
        return b"".join(self._fragments[number].data for number in range(start, end))

    def _is_key(self, data: bytes) -> bool:
        return (vp8_is_keyframe if self._codec is Codec.VP8 else h264_is_keyframe)(data)

    def _may_start_key(self, data: bytes) -> bool:
        if self._codec is Codec.VP8:
            return vp8_is_keyframe(data)
        return any(unit and unit[0] & _NAL_TYPE == _SPS for unit in data.split(_START_CODE)[1:])
