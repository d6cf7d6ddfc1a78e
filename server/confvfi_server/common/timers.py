"""The timeline's clock on the event loop."""

import asyncio
import time
from collections.abc import Callable

from confvfi.timeline import CLOCK_RATE


def now() -> int:
    return round(time.monotonic() * CLOCK_RATE)


class Timer:
    """Calls back once at the time last set."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None

    def set(self, ticks: int | None) -> None:
        if self._handle:
            self._handle.cancel()
        self._handle = None
        if ticks is not None:
            wait = (ticks - now()) / CLOCK_RATE
            self._handle = asyncio.get_running_loop().call_later(wait, self._callback)


class Throttle:
    """Spaces calls out. Those that come too soon become one later call, so none goes unanswered."""

    def __init__(self, callback: Callable[[], None], interval: int) -> None:
        self._callback = callback
        self._interval = interval
        self._allowed_from = 0
        self._timer = Timer(self._fire)

    def call(self) -> None:
        if now() >= self._allowed_from:
            self._fire()
        else:
            self._timer.set(self._allowed_from)

    def close(self) -> None:
        self._timer.set(None)

    def _fire(self) -> None:
        self._timer.set(None)
        self._allowed_from = now() + self._interval
        self._callback()
