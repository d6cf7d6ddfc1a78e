"""Puts one source's RTP packets together into frames that can be decoded."""

from dataclasses import dataclass

from aiortc.codecs.h264 import h264_is_keyframe
from aiortc.codecs.vpx import vp8_is_keyframe

from confvfi_server.codecs import av1, h264, vp9
from confvfi_server.common.frames import Codec, Encoded

MAX_PACKETS = 2048  # over 2 MB: enough for a 4K key frame
_MAX_STARTS = 16
_IS_KEY = {
    Codec.VP8: vp8_is_keyframe,
    Codec.H264: h264_is_keyframe,
    Codec.VP9: vp9.is_key,
    Codec.AV1: av1.is_key,
}
_STARTS_KEY = {Codec.VP8: vp8_is_keyframe, Codec.VP9: vp9.starts_key, Codec.AV1: av1.starts_key}
_DEPACKETIZE = {Codec.VP9: vp9.depacketize, Codec.AV1: av1.depacketize}  # aiortc does the others


@dataclass(frozen=True)
class Fragment:
    """The payload of one RTP packet, as aiortc hands it over."""

    data: bytes  # empty for padding
    timestamp: int
    marker: bool


class Assembler:
    """A packet buffer, by unwrapped sequence number.

    A frame leaves only when it is whole, and is a key frame or follows one without a break.
    """

    def __init__(self, codec: Codec, sprop: str = "") -> None:
        self.next: int | None = None  # the first packet of the next frame; None until a key frame
        self._codec, self._is_key = codec, _IS_KEY[codec]
        self._fragments: dict[int, Fragment] = {}
        self._starts: set[int] = set()  # packets that may begin a key frame
        self._scanned: dict[int, int] = {}  # from a frame's first packet to the first one missing
        self._broken = False
        self._parameter_sets = h264.ParameterSets(sprop)
        self._sets_in_band = not self._parameter_sets  # the last key frame brought its own

    def add(self, number: int, fragment: Fragment) -> list[Encoded]:
        if number in self._fragments or (self.next is not None and number < self.next):
            return []
        self._fragments[number] = fragment
        if self._may_start_key(number):
            self._starts = set(sorted({*self._starts, number})[-_MAX_STARTS:])
        if len(self._fragments) > MAX_PACKETS:
            self.give_up(min(self._fragments))
        frames = self._in_order()
        # A whole key frame need not wait for the holes before it.
        for start in sorted(self._starts):
            if end := self._end_of_frame(start):
                if self._is_key(self._join(start, end)):
                    self.give_up(start - 1)
                    self.next = start
                    return frames + self._in_order()
                self._starts.remove(start)
        return frames

    def give_up(self, number: int) -> None:
        """Stop waiting for everything up to a packet. Only a key frame can follow."""
        self._broken |= self.next is not None
        self.next = None
        for earlier in [other for other in self._fragments if other <= number]:
            self._discard(earlier)

    def _discard(self, number: int) -> None:
        del self._fragments[number]
        self._starts.discard(number)
        self._scanned.pop(number, None)

    def _in_order(self) -> list[Encoded]:
        frames = []
        while self.next is not None and (end := self._end_of_frame(self.next)):
            if data := self._join(self.next, end):
                timestamp = self._fragments[self.next].timestamp
                frames.append(Encoded(data, timestamp, self._is_key(data), self._broken))
                self._broken = False
            for number in range(self.next, end):
                self._discard(number)
            self.next = end
        return frames

    def _end_of_frame(self, start: int) -> int | None:
        """One past the last packet of the frame that begins at `start`, if all of it is here."""
        if not (first := self._fragments.get(start)):
            return None
        number = self._scanned.get(start, start)
        while fragment := self._fragments.get(number):
            if fragment.timestamp != first.timestamp:
                return number
            number += 1
            if fragment.marker or not first.data:
                return number
        self._scanned[start] = number
        return None

    def _join(self, start: int, end: int) -> bytes:
        payloads = [self._fragments[number].data for number in range(start, end)]
        data = _DEPACKETIZE.get(self._codec, b"".join)(payloads)
        if self._codec is not Codec.H264:
            return data
        whole = self._parameter_sets.complete(data)
        if h264_is_keyframe(data):
            self._sets_in_band = whole == data
        return whole

    def _may_start_key(self, number: int) -> bool:
        data = self._fragments[number].data
        if self._codec is not Codec.H264:
            return _STARTS_KEY[self._codec](data)
        for unit in h264.nal_units(data):
            if h264.nal_type(unit) == h264.SPS:
                return True
            if h264.nal_type(unit) == h264.IDR and unit[1:2] >= b"\x80":  # its first slice
                complete = not self._sets_in_band or self._sees_frame_start(number)
                return complete and bool(self._parameter_sets)
        return False

    def _sees_frame_start(self, number: int) -> bool:
        """Whether its frame's start is here, so that no parameter sets can have been lost."""
        timestamp = self._fragments[number].timestamp
        for earlier in range(number - 1, number - _MAX_STARTS, -1):
            if not (fragment := self._fragments.get(earlier)):
                break
            if fragment.timestamp != timestamp or fragment.marker:
                return True
        return False
