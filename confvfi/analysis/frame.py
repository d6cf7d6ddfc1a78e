"""A real frame under analysis."""

from dataclasses import dataclass
from functools import cached_property

import av

from confvfi.analysis.cuts import thumbnail
from confvfi.analysis.masks import eight_bit
from confvfi.analysis.text import Page
from confvfi.media.frames import to_picture
from confvfi.media.picture import Picture, Plane
from confvfi.media.regions import Box, Mask, crop


@dataclass(eq=False)
class Frame:
    """A real frame, with the views of it that analysis needs, each made once."""

    decoded: av.VideoFrame
    time: int  # ticks since the first frame
    duration: int = 0  # ticks, if the file says
    tile: Box | None = None  # the only part that counts
    # Known once it is planned:
    scene: int = 0  # counts the discontinuities before it
    held: Mask | None = None  # what must not be filled in the gap before it

    @cached_property
    def picture(self) -> Picture:
        whole = to_picture(self.decoded)
        return crop(whole, self.tile) if self.tile else whole

    @cached_property
    def thumbnail(self) -> Plane:
        return eight_bit(thumbnail(self.picture.y), self.picture.depth)

    @cached_property
    def page(self) -> Page:
        return Page(self.picture.y, self.picture.depth)
