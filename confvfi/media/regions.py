"""Parts of a picture."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.media.picture import Picture

Mask = NDArray[np.uint8]  # of 0 and 1


class Box(NamedTuple):
    """A rectangle. Its right column and bottom row lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    @property
    def even(self) -> "Box":
        """The largest box within that shares no chroma sample with what is outside."""
        return Box(self.left + 1 & ~1, self.top + 1 & ~1, self.right & ~1, self.bottom & ~1)

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def scaled(self, own: tuple[int, ...], other: tuple[int, ...]) -> "Box":
        """The box that covers this one in a plane of another shape."""
        (height, width), (rows, columns) = own, other
        right, bottom = -(-self.right * columns // width), -(-self.bottom * rows // height)
        return Box(self.left * columns // width, self.top * rows // height, right, bottom)


def crop(picture: Picture, box: Box) -> Picture:
    """A view, not a copy."""
    # Subsampled chroma covers a whole number of pairs, even if the luma does not.
    sides = zip(picture.y.shape, picture.u.shape, strict=True)
    covered = tuple(own + own % 2 if own > chroma else own for own, chroma in sides)
    part = box.scaled(covered, picture.u.shape).slices
    return Picture(picture.y[box.slices], picture.u[part], picture.v[part], picture.depth)


def copy(picture: Picture) -> Picture:
    return Picture(picture.y.copy(), picture.u.copy(), picture.v.copy(), picture.depth)


def paste(source: Picture, target: Picture, mask: Mask | None = None) -> None:
    """Writes into a picture that nobody else has seen yet. The mask may have any size."""
    for given, plane in zip(source.planes, target.planes, strict=True):
        where = True if mask is None else resize_mask(mask, plane.shape).view(bool)
        np.copyto(plane, given, where=where)


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST), np.uint8)
