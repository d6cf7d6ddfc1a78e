"""Looks at a live stream's pictures for what must not be filled."""

from confvfi.media.screens import is_screen
from confvfi.recordings.freezes import RepeatFilter
from confvfi.recordings.shots import Separator, Shot
from confvfi.timeline import CLOCK_RATE, Reason
from confvfi.timeline.source import SourceClock
from confvfi_server.common.controls import Screen
from confvfi_server.common.frames import Image

_LOOK_INTERVAL = CLOCK_RATE // 4
_SCREEN_MEMORY = 3 * CLOCK_RATE  # outlasts a slide's transition


class Inspector:
    """Forgets everything when it is made anew, so it may be left out while nothing is filled."""

    def __init__(self, screen: Screen) -> None:
        self.sees_screen = False
        self._finds_screens = screen is Screen.AUTO
        self._separator = Separator(fill_text=screen is Screen.NEVER)
        self._repeats = RepeatFilter()
        self._clock = SourceClock(0)
        self._previous: Shot | None = None
        self._looked_at = self._screen_at = -_SCREEN_MEMORY

    def inspect(self, image: Image, timestamp: int, now: int) -> tuple[bool, Reason | None]:
        """Whether the frame is a sender's repeat, and why nothing may come before it, if so."""
        self._clock.read_live(timestamp, now)
        shot, previous = Shot(image.like, self._clock.time), self._previous
        self._look_for_screen(shot)
        if self.sees_screen:
            self._previous = None
            return False, Reason.SCREEN
        if previous is None or not shot.picture.same_format(previous.picture):
            self._previous, self._repeats = shot, RepeatFilter()
            return False, Reason.SIZE_CHANGE if previous else None
        if self._repeats.is_repeat(shot):
            return True, None
        self._previous = shot
        return False, self._separator(previous, shot)

    def _look_for_screen(self, shot: Shot) -> None:
        if self._finds_screens and shot.time - self._looked_at >= _LOOK_INTERVAL:
            self._looked_at = shot.time
            if is_screen(shot.picture.y, shot.picture.depth):
                self._screen_at = shot.time
            self.sees_screen = shot.time - self._screen_at < _SCREEN_MEMORY
