"""Holds sound back as long as the picture."""

from collections import deque
from collections.abc import Callable

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi_server.frames import OPUS_CLOCK_RATE, Encoded
from confvfi_server.timers import Alarm, now

_MAX_PACKETS = 512  # over a second of the shortest Opus packets
_UNNOTICED_RISE = 15 * TICKS_PER_MS  # a receiver stretches the sound over a smaller one


class DelayLine:
    """Keeps packets in order while the delay changes."""

    def __init__(self, deliver: Callable[[Encoded], None]) -> None:
        self._deliver = deliver
        self._waiting: deque[tuple[int, Encoded]] = deque(maxlen=_MAX_PACKETS)
        self._alarm = Alarm(self._release)
        self._declared = 0  # the delay that the receiver has been told of
        self._skipped = 0

    def add(self, packet: Encoded, delay: int) -> None:
        # A receiver takes a late packet for jitter, and buffers more for many seconds, which puts
        # the sound behind the picture. So a rise in delay is written into the timestamps.
        if delay - self._declared >= _UNNOTICED_RISE:
            self._skipped += (delay - self._declared) * OPUS_CLOCK_RATE // CLOCK_RATE
            self._declared = delay
        self._declared = min(self._declared, delay)
        restamped = Encoded(packet.data, (packet.timestamp + self._skipped) % 2**32)
        self._waiting.append((now() + delay, restamped))
        if len(self._waiting) == 1:
            self._release()

    def close(self) -> None:
        self._alarm.set(None)

    def _release(self) -> None:
        while self._waiting and self._waiting[0][0] <= now():
            self._deliver(self._waiting.popleft()[1])
        self._alarm.set(self._waiting[0][0] if self._waiting else None)
