"""A publisher's video packets in, decodable frames of its best layer out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi_server.common.frames import KEY_FRAME_INTERVAL, Codec, Encoded
from confvfi_server.common.timers import Timer, now
from confvfi_server.rtc.receive.assembler import Assembler, Fragment
from confvfi_server.rtc.receive.nack import NackGenerator

_MAX_LAYERS = 4
_RESTART = 4096  # a larger step in sequence numbers is a sender that started again
_CLEARLY_BETTER = 1.5
_STALLED, _STALLED_FRAMES = 250 * TICKS_PER_MS, 3  # both pass while another layer flows
_GONE = 3 * CLOCK_RATE


@dataclass(frozen=True)
class Feedback:
    """Where a receiver sends its RTCP feedback and its packet counts."""

    send_nack: Callable[[int, list[int]], object]  # a source, and 16-bit sequence numbers
    send_pli: Callable[[int], object]
    count: Callable[[str, int], None]  # packets "received", "requested", "recovered" or "lost"


class _Layer:
    """One RTP source."""

    def __init__(self, assembler: Assembler, first: int) -> None:
        self.assembler, self.nacks = assembler, NackGenerator()
        self.highest = first + 2**16  # unwrapped, with room for packets before the first
        self.heard_at = self.key_asked_at = self._weighed_at = now()
        self.weight = 0.0
        self.framed_at = -math.inf  # when its last whole frame came
        self.timestamps: set[int] = set()  # of its packets since the followed layer's last one

    def unwrap(self, number: int) -> int:
        return self.highest + (number - self.highest + 2**15) % 2**16 - 2**15

    def weigh(self, size: int = 0) -> float:
        """Add to the bytes of about the last second, and return them."""
        fading = math.exp((self._weighed_at - now()) / CLOCK_RATE)
        self.weight, self._weighed_at = self.weight * fading + size, now()
        return self.weight


class RtpReceiver:
    """An RTP video receiver. Of simulcast layers it follows the one with the most bits."""

    def __init__(self, deliver: Callable[[Encoded], None], feedback: Feedback) -> None:
        self.source: int | None = None  # the SSRC being followed
        self.simulcast = False  # without it, a new SSRC replaces the old one
        self.sprop = ""  # H.264 parameter sets from the SDP
        self._deliver = deliver
        self._feedback = feedback
        self._layers: dict[int, _Layer] = {}
        self._timer = Timer(self._send_feedback)

    def add(
        self, codec: Codec, ssrc: int, sequence: int, fragment: Fragment, *, retransmitted: bool
    ) -> None:
        layer = self._layers.get(ssrc)
        if layer is None or abs(layer.unwrap(sequence) - layer.highest) > _RESTART:
            if retransmitted:
                return
            layer = self._open_layer(codec, ssrc, sequence)
        number, layer.heard_at = layer.unwrap(sequence), now()
        self._note_stall(layer, fragment.timestamp)
        if number > layer.highest + 1:
            layer.nacks.note_missing(range(layer.highest + 1, number), now())
        layer.highest = max(layer.highest, number)
        was_missing = layer.nacks.note_packet(number, now(), retransmitted=retransmitted)
        self._feedback.count("recovered" if was_missing else "received", 1)
        for frame in layer.assembler.add(number, fragment):
            self._take(ssrc, frame)
        if layer.assembler.next is not None:
            if not layer.nacks and len(self._layers) == 1 and ssrc == self.source:
                return  # nothing to ask for, as with nearly every packet
            self._forget_before(layer, layer.assembler.next)
        self._send_feedback()

    def _open_layer(self, codec: Codec, ssrc: int, sequence: int) -> _Layer:
        if ssrc not in self._layers and len(self._layers) == _MAX_LAYERS:
            del self._layers[min(self._layers, key=lambda other: self._layers[other].heard_at)]
        layer = self._layers[ssrc] = _Layer(Assembler(codec, self.sprop), sequence)
        return layer

    def _note_stall(self, heard: _Layer, timestamp: int) -> None:
        """A followed layer that stops while another flows loses its lead at once."""
        followed = heard if self.source is None else self._layers.get(self.source, heard)
        if heard is followed:
            for layer in self._layers.values():
                layer.timestamps.clear()
        elif len(heard.timestamps) < _STALLED_FRAMES:
            heard.timestamps.add(timestamp)
        elif now() - followed.heard_at > _STALLED:
            followed.weight = 0

    def _forget_before(self, layer: _Layer, number: int) -> None:
        if lost := layer.nacks.forget_before(number):
            self._feedback.count("lost", lost)

    def _best(self) -> int:
        def merit(ssrc: int) -> tuple[float, int]:
            layer = self._layers[ssrc]
            return layer.weigh() * (_CLEARLY_BETTER if ssrc == self.source else 1), layer.heard_at

        return max(self._layers, key=merit)

    def _take(self, ssrc: int, frame: Encoded) -> None:
        layer = self._layers[ssrc]
        layer.weigh(0 if frame.is_key else len(frame.data))
        is_new, layer.framed_at = now() - layer.framed_at > CLOCK_RATE, now()
        if is_new and frame.is_key and not self.simulcast:
            for other in self._layers.values():
                other.weight = float(other is layer)
        if ssrc != self.source and frame.is_key and ssrc == self._best():
            frame = replace(frame, after_loss=False)
            self.source = ssrc
        if ssrc == self.source:
            self._deliver(frame)

    def _send_feedback(self) -> None:
        """Ask for what is missing from the layer being followed, and from a better one."""
        time, best, wakes = now(), self._best(), []
        for ssrc, layer in self._layers.items():
            if (lost := layer.nacks.newest_expired(time)) is not None:
                layer.assembler.give_up(lost)
                self._forget_before(layer, lost + 1)
            if ssrc not in (self.source, best) or time - layer.heard_at > _GONE:
                continue
            if numbers := layer.nacks.requests(time):
                self._feedback.count("requested", len(numbers))
                self._feedback.send_nack(ssrc, sorted(number % 2**16 for number in numbers))
            wakes.append(layer.nacks.next_deadline)
            if layer.assembler.next is None or ssrc != self.source:
                interval = KEY_FRAME_INTERVAL + 2 * layer.nacks.round_trip
                if time - layer.key_asked_at >= interval:
                    layer.key_asked_at = time
                    self._feedback.send_pli(ssrc)
                wakes.append(layer.key_asked_at + interval)
        self._timer.set(min((wake for wake in wakes if wake is not None), default=None))
