"""Tells a screen share from a person beside text, and finds the person."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.analysis.cuts import Patches, is_cut, patch_change
from confvfi.analysis.frame import Frame
from confvfi.analysis.masks import above, grow
from confvfi.analysis.text import around, has_lines, inked
from confvfi.media.picture import Plane
from confvfi.media.regions import Mask, resize_mask
from confvfi.timeline import CLOCK_RATE

_LOOK_INTERVAL = CLOCK_RATE // 4
_PAGE_MEMORY = 3 * CLOCK_RATE  # outlasts a slide's transition
_CAMERA_MEMORY = 120  # in looks, so 30 s: a listener may sit still
_MOVING = 2.5  # in 8-bit levels
_NEAR, _MIN_PATCHES = 7, 8  # a pointer covers fewer patches than this, of those near it
_SHIFTED = 0.35  # the share of a change's energy
_FADING, _LASTING = 0.7, 2.1  # three looks in a row reach it


@dataclass(frozen=True)
class ScreenDetector:
    """What a few looks a second have shown. A camera is motion that lasts and is not drawn."""

    frame: Frame  # of the last look
    page_at: int | None
    motion: Patches
    memory: Mask  # for each patch, the looks for which it will still count as a camera's

    @classmethod
    def first(cls, frame: Frame) -> "ScreenDetector":
        nothing = patch_change(frame.thumbnail, frame.thumbnail)
        page_at = frame.time if frame.page.is_screen else None
        return cls(frame, page_at, nothing, nothing.astype(np.uint8))

    @property
    def is_page(self) -> bool:
        return self.page_at is not None and self.frame.time - self.page_at < _PAGE_MEMORY

    @property
    def camera(self) -> Mask:
        return above(self.memory, 0)

    @property
    def is_pure(self) -> bool:
        """Whether it is a screen share with no camera on it."""
        return self.is_page and not self.memory.any()

    def then(self, frame: Frame) -> "ScreenDetector":
        if abs(frame.time - self.frame.time) < _LOOK_INTERVAL:
            return self
        if not frame.picture.same_format(self.frame.picture):
            return self._resized(frame)
        before, page_at = self.frame, frame.time if frame.page.is_screen else self.page_at
        moved = patch_change(before.thumbnail, frame.thumbnail)
        # Only a picture that becomes a page needs the costly test.
        if page_at == frame.time and is_cut(before.thumbnail, frame.thumbnail):
            return ScreenDetector.first(frame)
        moving = above(moved, _MOVING)
        if page_at == frame.time:
            moving &= self._not_drawn(frame, moving)
            if cv2.countNonZero(moving) >= _MIN_PATCHES:
                moving &= _shifted(before.thumbnail, frame.thumbnail, moving.shape)
        crowd = cv2.boxFilter(moving, -1, (_NEAR, _NEAR), normalize=False)
        motion = _FADING * self.motion + grow(moving & above(crowd, _MIN_PATCHES - 1), 5, 5)
        memory = np.where(motion >= _LASTING, _CAMERA_MEMORY, np.maximum(self.memory, 1) - 1)
        return ScreenDetector(frame, page_at, motion.astype(np.float32), memory.astype(np.uint8))

    def _resized(self, frame: Frame) -> "ScreenDetector":
        """A sender changes its size with the bandwidth, and goes on showing the same."""
        new = ScreenDetector.first(frame)
        return replace(new, memory=resize_mask(self.memory, new.memory.shape))

    def _not_drawn(self, frame: Frame, moving: Mask) -> Mask:
        """The patches that are neither text nor blank. While a page turns, only known ones."""
        before, after = self.frame.page, frame.page
        text = before.text | after.text
        if has_lines(text & inked(before, after)):
            return self.camera
        drawn = (around(text) | before.blank | after.blank).astype(np.float32)
        return 1 - above(cv2.resize(drawn, moving.shape[::-1], interpolation=cv2.INTER_AREA), 0.5)


def _shifted(before: Plane, after: Plane, shape: tuple[int, ...]) -> Mask:
    """The patches whose change follows their slopes. Sharpening by an encoder does not."""

    def pooled(product: MatLike) -> MatLike:
        return cv2.blur(cv2.resize(product, shape[::-1], interpolation=cv2.INTER_AREA), (2, 2))

    change = cv2.subtract(after, before, dtype=cv2.CV_32F)
    both = cv2.add(after, before, dtype=cv2.CV_32F)
    slopes = (cv2.Sobel(both, -1, across, 1 - across, ksize=1) for across in (0, 1))
    explained = sum(pooled(change * slope) ** 2 / (pooled(slope * slope) + 1) for slope in slopes)
    return np.asarray(explained > _SHIFTED * pooled(change * change), np.uint8)
