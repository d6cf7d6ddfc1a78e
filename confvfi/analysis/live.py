"""Looks at a live stream's pictures for what must not be filled."""

from confvfi.analysis.discontinuity import CutDetector
from confvfi.analysis.frame import Frame
from confvfi.analysis.repeats import RepeatFilter
from confvfi.analysis.text import is_screen
from confvfi.media.frames import Image
from confvfi.timeline import CLOCK_RATE, Reason
from confvfi.timeline.source import SourceClock

_LOOK_INTERVAL = CLOCK_RATE // 4
_SCREEN_MEMORY = 3 * CLOCK_RATE  # outlasts a slide's transition


class LiveAnalyser:
    """Finds repeats, cuts and screen shares from past frames alone."""

    def __init__(self, *, find_screens: bool, fill_text: bool) -> None:
        self.sees_screen = False
        self._finds_screens = find_screens
        self._cuts = CutDetector(fill_text=fill_text)
        self._repeats = RepeatFilter()
        self._clock = SourceClock(0)
        self._previous: Frame | None = None
        self._looked_at = self._screen_at = -_SCREEN_MEMORY

    def inspect(self, image: Image, timestamp: int, now: int) -> tuple[bool, Reason | None]:
        """Whether the frame is a sender's repeat, and why nothing may come before it, if so."""
        self._clock.read_live(timestamp, now)
        frame, previous = Frame(image.like, self._clock.time), self._previous
        self._look_for_screen(frame)
        if self.sees_screen:
            self._previous = None
            return False, Reason.SCREEN
        if previous is None or not frame.picture.same_format(previous.picture):
            self._previous, self._repeats = frame, RepeatFilter()
            return False, Reason.SIZE_CHANGE if previous else None
        if self._repeats.is_repeat(frame):
            return True, None
        self._previous = frame
        return False, self._cuts(previous, frame)

    def _look_for_screen(self, frame: Frame) -> None:
        if self._finds_screens and frame.time - self._looked_at >= _LOOK_INTERVAL:
            self._looked_at = frame.time
            if is_screen(frame.picture.y, frame.picture.depth):
                self._screen_at = frame.time
            self.sees_screen = frame.time - self._screen_at < _SCREEN_MEMORY
