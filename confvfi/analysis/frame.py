"""A real frame under analysis."""

from dataclasses import dataclass
from functools import cached_property

import av
from cv2.typing import MatLike

from confvfi.analysis.cuts import thumbnail
from confvfi.analysis.text import Page
from confvfi.media.frames import to_picture
from confvfi.media.picture import Picture


@dataclass(eq=False)
class Frame:
    """A real frame, with the views of it that analysis needs, each made once."""

    decoded: av.VideoFrame
    time: int  # ticks since the first frame
    duration: int = 0  # ticks, if the file says
    scene: int = 0  # counts the cuts and changes of text before it, once it is planned

    @cached_property
    def picture(self) -> Picture:
        return to_picture(self.decoded)

    @cached_property
    def thumbnail(self) -> MatLike:
        return thumbnail(self.picture.y)

    @cached_property
    def page(self) -> Page:
        return Page(self.picture.y, self.picture.depth)
