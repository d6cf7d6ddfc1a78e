"""Finds the cuts that leave much of a picture alike: a new face before one wall, a jump cut."""

from dataclasses import replace
from math import hypot
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.analysis.cuts import Patches, is_cut, unmatched
from confvfi.analysis.masks import kernel
from confvfi.media.picture import Picture
from confvfi.media.regions import Box, Mask, crop, resize_mask

_SUDDEN_RATIO = 3
# Shares of a region.
MIN_MOVED, _JUMP_SUDDEN, _MIN_UNMATCHED, _FLASH_SHARE = 0.03, 0.12, 0.02, 0.6
# In 8-bit levels.
_SUDDEN_LEVELS, _MOVED_LEVELS, _FLASH, _JUMP_RECOLOURED = 6, 10, 16, 2.5


class Step(NamedTuple):
    """Two frames, with thumbnails for their luma, and the change in each patch of those."""

    before: Picture
    after: Picture
    moved: Patches
    expected: Patches | None  # from the steps before, if there were any

    def within(self, tile: Box, shape: tuple[int, ...]) -> "Step":
        """The same for one tile of a picture of that shape."""
        small, patches = (
            tile.scaled(shape, self.before.y.shape),
            tile.scaled(shape, self.moved.shape),
        )
        expected = None if self.expected is None else self.expected[patches.slices]
        before, after = crop(self.before, small), crop(self.after, small)
        return Step(before, after, self.moved[patches.slices], expected)

    def without(self, held: Mask) -> "Step":
        """As if nothing had changed there."""
        luma = np.where(resize_mask(held, self.after.y.shape), self.before.y, self.after.y)
        moved = self.moved * (1 - resize_mask(held, self.moved.shape))
        return self._replace(after=replace(self.after, y=luma), moved=moved)

    @property
    def sudden(self) -> float:
        """The share that changed far more than anything near it had."""
        if self.expected is None:
            return 0
        usual = np.maximum(_SUDDEN_RATIO * cv2.dilate(self.expected, kernel(3, 3)), _SUDDEN_LEVELS)
        return np.count_nonzero(self.moved > usual) / self.moved.size

    def is_broken(self) -> bool:
        """Whether the two frames cannot be matched, whatever the cause."""
        before, after = self.before.y, self.after.y
        if np.count_nonzero(self.moved > _MOVED_LEVELS) < MIN_MOVED * self.moved.size:
            return False
        return _is_flash(before, after) or self._is_jump() or is_cut(before, after)

    @property
    def recoloured(self) -> float:
        """How far the spread of colours changed where things moved, in levels over the region.

        Motion rearranges colours; a new person brings others.
        """
        changed = self.moved > _MOVED_LEVELS
        before, after = (_sorted_chroma(picture, changed) for picture in (self.before, self.after))
        levels = np.abs(before - after).sum() / (2 << self.before.depth - 8)
        return float(levels) / changed.size

    def _is_jump(self) -> bool:
        """The limits were fitted to training footage at 5 to 15 fps, with and without cuts."""
        surprise = hypot(self.sudden / _JUMP_SUDDEN, self.recoloured / _JUMP_RECOLOURED)
        return surprise > 1 and unmatched(self.before.y, self.after.y) >= _MIN_UNMATCHED


def _is_flash(before: MatLike, after: MatLike) -> bool:
    rise = cv2.mean(after)[0] - cv2.mean(before)[0]
    if abs(rise) < _FLASH:
        return False
    brighter = cv2.subtract(after, before) if rise > 0 else cv2.subtract(before, after)
    return bool((brighter > _FLASH / 2).mean() > _FLASH_SHARE)


def _sorted_chroma(picture: Picture, where: NDArray[np.bool_]) -> NDArray[np.int32]:
    samples = [cv2.resize(plane, where.shape[::-1])[where] for plane in picture.planes[1:]]
    return np.sort(np.array(samples, np.int32))
