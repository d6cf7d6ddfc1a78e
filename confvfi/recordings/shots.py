"""Real frames on their way through the pipeline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import av
from cv2.typing import MatLike

from confvfi.media.changes import is_cut, sketch
from confvfi.media.frames import to_picture
from confvfi.media.picture import Picture
from confvfi.media.screens import Page, is_text_change
from confvfi.timeline import TICKS_PER_MS, Reason

_MOST_LAG = 100 * TICKS_PER_MS
_TEXT_MEMORY = 300 * TICKS_PER_MS  # bridges the steps of a scroll in which little text shows


@dataclass(eq=False)
class Shot:
    frame: av.VideoFrame
    time: int  # ticks since the first frame
    duration: int = 0  # ticks, if the file says
    scene: int = 0  # counts the cuts and changes of text before it, once it is planned

    @cached_property
    def picture(self) -> Picture:
        return to_picture(self.frame)

    @cached_property
    def sketch(self) -> MatLike:
        return sketch(self.picture.y)

    @cached_property
    def page(self) -> Page:
        return Page(self.picture.y, self.picture.depth)


def spread_ties(shots: Iterable[Shot], interval: int) -> Iterator[Shot]:
    """Browsers give several frames one timestamp. Each gets a slot, by coming a little later."""
    stamped = placed = -_MOST_LAG
    for shot in shots:
        tied = 0 <= shot.time - stamped <= TICKS_PER_MS
        behind = placed > stamped
        stamped = shot.time
        if (tied or behind) and 0 < placed + interval - shot.time <= _MOST_LAG:
            shot.time = placed + interval
        placed = shot.time
        yield shot


class Separator:
    """Says why nothing may be made between two shots, if so."""

    def __init__(self, *, fill_text: bool) -> None:
        self._fill_text = fill_text
        self._text_time = -_TEXT_MEMORY

    def __call__(self, before: Shot, after: Shot) -> Reason | None:
        if not self._fill_text and is_text_change(before.page, after.page):
            self._text_time = after.time
        if abs(after.time - self._text_time) < _TEXT_MEMORY:
            return Reason.SCREEN
        return Reason.CUT if is_cut(before.sketch, after.sketch) else None
