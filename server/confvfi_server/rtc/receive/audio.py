"""A publisher's audio packets in, each once out. Lost ones are asked for, or taken from RED."""

from collections.abc import Callable
from dataclasses import replace

from confvfi_server.common.frames import Encoded
from confvfi_server.common.timers import now
from confvfi_server.rtc.receive.nack import NackGenerator

_WORTH_ASKING = 12  # packets: older ones would come too late to be played
_RESTART = 100  # a longer step back is a sender that started again


class AudioReceiver:
    """Nothing waits here. Packets come every 20 ms, so requests need no timer of their own."""

    def __init__(
        self, deliver: Callable[[Encoded], None], send_nack: Callable[[int, list[int]], object]
    ) -> None:
        self._deliver = deliver
        self._send_nack = send_nack
        self._nacks = NackGenerator()
        self._source: int | None = None
        self._highest = 0

    def add(self, ssrc: int, sequence: int, packets: list[Encoded]) -> None:
        """`packets` ends with the one that has this sequence number."""
        number = self._highest + (sequence - self._highest + 2**15) % 2**16 - 2**15
        if ssrc != self._source or number < self._highest - _RESTART:
            self._source, self._highest, self._nacks = ssrc, number - 1, NackGenerator()
        highest, time = self._highest, now()
        self._highest = max(highest, number)
        if number > highest + 1:
            self._nacks.note_missing(range(max(highest, number - _WORTH_ASKING) + 1, number), time)
        for own, packet in enumerate(packets, start=number + 1 - len(packets)):
            late = number < highest
            was_missing = self._nacks.note_packet(own, time, retransmitted=late)
            if packet.data and (was_missing or own > highest):
                self._deliver(replace(packet, reordered=True) if own < highest else packet)
        self._nacks.forget_before(self._highest - _WORTH_ASKING)
        if numbers := self._nacks.requests(time):
            self._send_nack(ssrc, sorted(number % 2**16 for number in numbers))
