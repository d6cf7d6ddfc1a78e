"""Holds encoded media back."""

from collections import deque
from collections.abc import Callable

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.ticks import rtp_step
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.frames import OPUS_CLOCK_RATE, Encoded
from confvfi_server.common.timers import Timer, now

_MAX_PACKETS = 512  # over a second of the shortest Opus packets
_STILL_PLAYED = 30 * TICKS_PER_MS  # a later one would only make the receiver buffer more
_UNNOTICED_RISE = 15 * TICKS_PER_MS  # a receiver stretches the sound over a smaller one


class DelayLine:
    """Keeps packets in order while the delay changes. When full, the oldest leaves early."""

    def __init__(self, deliver: Callable[[Encoded], None]) -> None:
        self._deliver = deliver
        self._waiting: deque[tuple[int, Encoded]] = deque()
        self._timer = Timer(self._release)

    def add(self, packet: Encoded, delay: int) -> None:
        if delay <= 0 and not self._waiting:
            self._deliver(packet)
            return
        self._waiting.append((now() + delay, packet))
        if len(self._waiting) == 1 or len(self._waiting) > _MAX_PACKETS:
            self._release()

    def insert(self, packet: Encoded, delay: int) -> None:
        """Put a packet before those with later timestamps."""
        waiting = self._waiting
        index = sum(rtp_step(other.timestamp, packet.timestamp) > 0 for _, other in waiting)
        due = min(now() + delay, waiting[index][0]) if index < len(waiting) else now()
        waiting.insert(index, (due, packet))
        self._release()

    def close(self) -> None:
        self._waiting.clear()
        self._timer.set(None)

    def _release(self) -> None:
        waiting = self._waiting
        try:
            while waiting and (waiting[0][0] <= now() or len(waiting) > _MAX_PACKETS):
                self._deliver(waiting.popleft()[1])
        finally:  # an error costs one packet; no later `add` would set the timer
            self._timer.set(waiting[0][0] if waiting else None)


class AudioDelayLine(DelayLine):
    """A receiver takes a late packet for jitter, and buffers more for many seconds, which puts
    the sound behind the picture. So a rise in delay is written into the timestamps.
    """

    def __init__(self, deliver: Callable[[Encoded], None]) -> None:
        super().__init__(deliver)
        self._declared = 0  # the delay that the receiver has been told of
        self.skipped = 0  # added to each timestamp
        self._cut = 0
        self._position = 0  # the newest timestamp, unwrapped
        self._moved_at: int | None = None  # the position at which `skipped` last changed
        self._transits = SlidingWindow(4)

    def add(self, packet: Encoded, delay: int, cut: int = 0) -> None:
        """As with pictures, a packet that comes late has used up that much of its `delay`.

        Packets are left out, with no hole in the timestamps, until `cut` ticks have been in all.
        """
        if packet.reordered:
            self._add_reordered(packet, delay)
            return
        step = rtp_step(self._position, packet.timestamp)
        self._position += step
        if 0 < (length := step * CLOCK_RATE // OPUS_CLOCK_RATE) < 2 * (cut - self._cut):
            self._cut, self.skipped = self._cut + length, self.skipped - step
            self._moved_at = self._position
            return
        transit = now() - self._position * CLOCK_RATE // OPUS_CLOCK_RATE
        self._transits.add(transit, now())
        wait = delay and delay - (transit - min(self._transits.values(now())))
        if delay - self._declared >= _UNNOTICED_RISE:
            self.skipped += (delay - self._declared) * OPUS_CLOCK_RATE // CLOCK_RATE
            self._declared, self._moved_at = delay, self._position
        self._declared = min(self._declared, delay)
        super().add(Encoded(packet.data, (packet.timestamp + self.skipped) % 2**32), wait)

    def _add_reordered(self, packet: Encoded, delay: int) -> None:
        position = self._position + rtp_step(self._position, packet.timestamp)
        transit = now() - position * CLOCK_RATE // OPUS_CLOCK_RATE
        wait = delay - (transit - self._transits.quantile(0, now(), transit))
        if wait > -_STILL_PLAYED and (self._moved_at is None or position > self._moved_at):
            self.insert(Encoded(packet.data, (packet.timestamp + self.skipped) % 2**32), wait)
