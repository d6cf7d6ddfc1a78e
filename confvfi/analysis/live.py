"""Looks at a live stream's pictures for what must not be filled."""

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.analysis.repeats import RepeatFilter
from confvfi.media.frames import Image
from confvfi.timeline import Reason
from confvfi.timeline.source import SourceClock


class LiveAnalyser:
    """Finds repeats, cuts and screen shares from past frames alone."""

    def __init__(self, *, fill_text: bool) -> None:
        self.sees_screen = False
        self._changes = ChangeDetector(fill_text=fill_text)
        self._repeats = RepeatFilter()
        self._clock = SourceClock(0)
        self._previous: Frame | None = None

    def inspect(self, image: Image, timestamp: int, now: int) -> tuple[bool, Reason | None]:
        """Whether the frame is a sender's repeat, and why nothing may come before it, if so.

        Where only parts must not be filled, they are noted in `image.held`.
        """
        self._clock.read_live(timestamp, now)
        frame, previous = Frame(image.like, self._clock.time), self._previous
        self._changes.look(frame)
        self.sees_screen = bool(self._changes.screen and self._changes.screen.is_pure)
        if self.sees_screen:
            self._previous = None
            return False, Reason.SCREEN
        if previous is None or not frame.picture.same_format(previous.picture):
            self._previous, self._repeats = frame, RepeatFilter()
            return False, Reason.SIZE_CHANGE if previous else None
        if self._repeats.is_repeat(frame):
            return True, None
        self._previous = frame
        reason, image.held = self._changes(previous, frame)
        return False, reason
