"""Tells text, which must not be warped, from camera pictures."""

from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.media.picture import Plane

Mask = NDArray[np.uint8]  # of 0 and 1

_SAMPLED_ROWS, _USUAL_WIDTH = 90, 1280
# In 8-bit levels.
_FLAT, _EDGE, _INK = 4, 24, 40
_STROKES_IN_A_WORD = 4
_MIN_BLANK = 0.2  # of the picture
# One line is no page: cameras show clocks and names. Both are shares of the height.
_PAGE_SPAN, _PAGE_ROWS = 0.2, 0.08
# The share of a picture's edges, or of a change, that lies in text.
_PARTLY_TEXT, _ONLY_TEXT = 0.2, 0.8
_ON_BLANK = 0.15  # the share of a change, by which a pointer or a typed letter shows


class Page:
    """Some rows of a luma plane, and where they have text."""

    def __init__(self, plane: Plane, depth: int = 8) -> None:
        height, width = plane.shape
        rows = plane[:: max(1, height // _SAMPLED_ROWS), :: max(1, round(width / _USUAL_WIDTH))]
        self.rows = rows if depth == 8 else (rows >> depth - 8).astype(np.uint8)

    @cached_property
    def blank(self) -> Mask:
        """Runs of exactly one level are rare in what a camera sees, even after compression."""
        return 1 - _above(_spread(self.rows, 5), 0)

    @cached_property
    def is_screen(self) -> bool:
        if self.text is None or not _has_lines(self.text):
            return False
        return _share(_above(_spread(self.rows, 9), _EDGE), self.text) >= _PARTLY_TEXT

    @cached_property
    def text(self) -> Mask | None:
        """A mask of the words: thin strokes close together on an even ground, by a blank space."""
        rows, letter = self.rows, _letter_width(self.rows)
        if cv2.countNonZero(self.blank) < _MIN_BLANK * rows.size:
            return None
        words = np.zeros(rows.shape, np.uint8)
        for wipe in cv2.MORPH_CLOSE, cv2.MORPH_OPEN:  # dark text, then light
            ground = cv2.morphologyEx(rows, wipe, _box(letter))
            ink = _above(cv2.absdiff(ground, rows), _INK)
            words |= _words(ink & ~_above(_spread(ground, letter), _EDGE))
        words &= _grow(1 - _above(_spread(rows, letter), _FLAT), 1, 9)
        return words if words.any() else None


def is_text_change(before: Page, after: Page) -> bool:
    """Whether what changed is text or a pointer, as when a page scrolls.

    A face in the corner of a still slide is not, so it can be filled.
    """
    difference = cv2.absdiff(before.rows, after.rows)
    inked = _above(difference, _INK)
    if not cv2.hasNonZero(inked):
        return False
    changed = _above(difference, _EDGE)
    on_blank = cv2.countNonZero(changed & (before.blank | after.blank))
    if on_blank >= _ON_BLANK * cv2.countNonZero(changed) and (after.is_screen or before.is_screen):
        return True
    # The shape of the change alone rules out nearly every camera picture, at little cost.
    if _share(changed, _words(inked)) < _PARTLY_TEXT:
        return False
    masks = [page.text for page in (before, after) if page.text is not None]
    if not masks:
        return False
    text = masks[0] | masks[-1]
    return _share(changed, text) >= (_PARTLY_TEXT if _has_lines(text) else _ONLY_TEXT)


def is_screen(plane: Plane, depth: int = 8) -> bool:
    """Whether the picture as a whole is a page, a slide or a desktop."""
    return Page(plane, depth).is_screen


def _words(ink: Mask) -> Mask:
    starts = cv2.subtract(ink, np.roll(ink, 1, axis=1))
    _, top, _, height = cv2.boundingRect(starts)
    if height:
        band = starts[top : top + height]
        band[:] = cv2.boxFilter(band, -1, (3 * _letter_width(ink), 1), normalize=False)
    return _above(starts, _STROKES_IN_A_WORD - 1)


def _share(mask: Mask, words: Mask) -> float:
    """How much of the mask lies in or beside words."""
    if not cv2.hasNonZero(words):
        return 0
    near = _grow(words, 3 * _letter_width(words), 3)
    return cv2.countNonZero(mask & near) / max(1, cv2.countNonZero(mask))


def _has_lines(text: Mask) -> bool:
    lines, height = np.flatnonzero(text.any(axis=1)), len(text)
    return bool(len(lines) >= _PAGE_ROWS * height and lines[-1] - lines[0] >= _PAGE_SPAN * height)


def _letter_width(rows: MatLike) -> int:
    """Of a title's letters. Any stroke of text is thinner."""
    return max(9, int(rows.shape[1]) // 48 | 1)


def _spread(rows: MatLike, width: int) -> MatLike:
    """The range of the levels near each sample, along its row."""
    return cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, _box(width))


def _above(levels: MatLike, limit: int) -> Mask:
    return np.asarray(cv2.threshold(levels, limit, 1, cv2.THRESH_BINARY)[1], np.uint8)


def _grow(mask: Mask, width: int, height: int) -> Mask:
    return np.asarray(cv2.dilate(mask, _box(width, height)), np.uint8)


def _box(width: int, height: int = 1) -> MatLike:
    return np.ones((height, width), np.uint8)
