"""Notices a sender whose video keeps arriving and gives no picture. Pure: it is handed the time."""

from collections.abc import Callable

from confvfi.timeline import CLOCK_RATE

TIMEOUT_SECONDS = 5
_SILENCE = 2 * CLOCK_RATE  # after which the sender has paused, and the wait starts again


class PictureWatch:
    def __init__(self) -> None:
        self.failing = False
        self.on_failure: Callable[[], None] = lambda: None
        self._waiting_since: int | None = None
        self._last_packet = 0

    def note_packet(self, now: int) -> None:
        if self._waiting_since is None or now - self._last_packet > _SILENCE:
            self._waiting_since = now
        self._last_packet = now
        if now - self._waiting_since > TIMEOUT_SECONDS * CLOCK_RATE and not self.failing:
            self.failing = True
            self.on_failure()

    def note_picture(self) -> None:
        self._waiting_since, self.failing = None, False
