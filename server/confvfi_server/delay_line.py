"""Holds sound back as long as the picture."""

from collections import deque
from collections.abc import Callable

from confvfi_server.frames import Encoded
from confvfi_server.timers import Alarm, now

_MAX_PACKETS = 512  # over a second of the shortest Opus packets


class DelayLine:
    """Keeps packets in order while the delay changes."""

    def __init__(self, deliver: Callable[[Encoded], None]) -> None:
        self._deliver = deliver
        self._waiting: deque[tuple[int, Encoded]] = deque(maxlen=_MAX_PACKETS)
        self._alarm = Alarm(self._release)

    def add(self, packet: Encoded, delay: int) -> None:
        self._waiting.append((now() + delay, packet))
        if len(self._waiting) == 1:
            self._release()

    def close(self) -> None:
        self._alarm.set(None)

    def _release(self) -> None:
        while self._waiting and self._waiting[0][0] <= now():
            self._deliver(self._waiting.popleft()[1])
        self._alarm.set(self._waiting[0][0] if self._waiting else None)
