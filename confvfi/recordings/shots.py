"""A real frame on its way through the pipeline."""

from dataclasses import dataclass
from functools import cached_property

import av
from cv2.typing import MatLike

from confvfi.media.changes import is_cut, sketch
from confvfi.media.frames import to_picture
from confvfi.media.picture import Picture
from confvfi.media.screens import is_text_change
from confvfi.timeline import Reason


@dataclass(eq=False)
class Shot:
    frame: av.VideoFrame
    time: int  # ticks since the first frame
    duration: int = 0  # ticks, if the file says

    @cached_property
    def picture(self) -> Picture:
        return to_picture(self.frame)

    @cached_property
    def sketch(self) -> MatLike:
        return sketch(self.picture.y)


def separation(before: Shot, after: Shot, *, fill_text: bool) -> Reason | None:
    """Why nothing may be made between two shots, if so."""
    first, second = before.picture, after.picture
    if not fill_text and is_text_change(first.y, second.y, first.depth):
        return Reason.SCREEN
    return Reason.CUT if is_cut(first.y, second.y) else None
