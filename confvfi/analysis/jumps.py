"""Finds the cuts that leave much of a picture alike: a new face before one wall, a jump cut."""

from dataclasses import replace
from math import log
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.analysis.cuts import Patches, is_cut, unmatched
from confvfi.analysis.masks import kernel
from confvfi.media.picture import Picture
from confvfi.media.regions import Box, Mask, crop, resize_mask

_SUDDEN_LEVELS, _SUDDEN_RATIO = 10, 2
# Shares of a region.
MIN_SUDDEN, _MIN_UNMATCHED, _FLASH_SHARE = 0.03, 0.06, 0.6
# In 8-bit levels.
_FLASH, _MIN_DEVIATION = 16, 26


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
        if np.count_nonzero(self.moved > _SUDDEN_LEVELS) < MIN_SUDDEN * self.moved.size:
            return False
        return _is_flash(before, after) or self._is_jump() or is_cut(before, after)

    def _is_jump(self) -> bool:
        """A logistic fit to training footage at 5 to 30 fps, with and without cuts."""
        if self.expected is None or (sudden := self.sudden) < MIN_SUDDEN:
            return False
        share, deviation = unmatched(self.before.y, self.after.y)
        if share < _MIN_UNMATCHED:
            return False
        colour = cv2.absdiff(_colours(self.before), _colours(self.after)).mean()
        odds = (
            17.85
            + 1.83 * log(sudden)
            + 1.16 * log(share)
            + 1.38 * log(colour + 0.1)
            - 2.41 * log(self.expected.mean() + 0.5)
            - 2.26 * log(max(deviation, _MIN_DEVIATION))
        )
        return odds > 0


def _is_flash(before: MatLike, after: MatLike) -> bool:
    rise = cv2.mean(after)[0] - cv2.mean(before)[0]
    if abs(rise) < _FLASH:
        return False
    brighter = cv2.subtract(after, before) if rise > 0 else cv2.subtract(before, after)
    return bool((brighter > _FLASH / 2).mean() > _FLASH_SHARE)


def _colours(picture: Picture) -> MatLike:
    means = [cv2.resize(p, (16, 12), interpolation=cv2.INTER_AREA) for p in picture.planes[1:]]
    return np.hstack(means).astype(np.float32) / (1 << picture.depth - 8)
