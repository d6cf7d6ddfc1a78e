"""Finds text, which must not be warped: thin strokes close together."""

from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.analysis.masks import above, boxes, eight_bit, grow, kernel, spread
from confvfi.media.picture import Plane
from confvfi.media.regions import Box, Mask

_SAMPLED_ROWS, _USUAL_WIDTH = 90, 1280
# In 8-bit levels.
_FLAT, _SOFT, _EDGE, _INK, _NEW_INK = 4, 8, 24, 40, 56
_BOLD, _WHITE = 120, 190  # of a caption with an outline and no box
_STROKES_IN_A_WORD, _STROKES_IN_A_LINE = 4, 10
_MIN_LETTERS = 5  # the length of a change, over all its rows
_MIN_BLANK = 0.2  # of the picture
# One line is no page: cameras show clocks and names. Both are shares of the height.
_PAGE_SPAN, _PAGE_ROWS = 0.2, 0.08
_PARTLY_TEXT = 0.2  # the share of a picture's edges that lies in text
_DRAWN = 0.2  # the share of a change that lies on blank space
_REWRITTEN = 0.3  # the share of a line's strokes that changed


class Page:
    """Some rows of a luma plane, and where they have text."""

    def __init__(self, plane: Plane, depth: int = 8) -> None:
        height, width = plane.shape
        rows = plane[:: max(1, height // _SAMPLED_ROWS), :: max(1, round(width / _USUAL_WIDTH))]
        self.rows = eight_bit(rows, depth)

    @cached_property
    def blank(self) -> Mask:
        """Runs of exactly one level are rare in what a camera sees, even after compression."""
        return 1 - above(spread(self.rows, 5), 0)

    @cached_property
    def text(self) -> Mask:
        """Where a picture with much blank space has words."""
        if cv2.countNonZero(self.blank) < _MIN_BLANK * self.rows.size:
            return np.zeros_like(self.blank)
        dark, light, _ = _strokes(self.rows)
        return (_words(dark) | _words(light)) & _by_a_space(self.rows)

    @cached_property
    def is_screen(self) -> bool:
        """Whether the picture has the lines of a page, a slide or a desktop."""
        if not has_lines(self.text):
            return False
        edges = above(spread(self.rows, 9), _EDGE)
        return cv2.countNonZero(edges & around(self.text)) >= _PARTLY_TEXT * cv2.countNonZero(edges)


def changed_text(before: Page, after: Page) -> Mask | None:
    """The lines of text that came, went, changed or scrolled."""
    new = inked(before, after)
    # The shape of the change alone rules out most rows of a camera picture, at little cost.
    suspects = np.flatnonzero(_words(new).any(axis=1))
    if not len(suspects):
        return None
    changed = np.zeros_like(new)
    for page in before, after:
        words = np.zeros_like(new)
        dark, light, outlined = (
            _words(ink & new[suspects]) & _lines(ink) for ink in _strokes(page.rows[suspects])
        )
        words[suspects] = dark | light
        if words.any():
            words &= _by_a_space(page.rows)
        words[suspects] |= outlined
        for box in boxes(around(words)):
            large = words[box.slices].sum() >= _MIN_LETTERS * _letter_width(words)
            if large and _is_rewritten(page.rows[box.slices], new[box.slices]):
                changed[box.slices] = 1
    return grow(changed, _letter_width(changed), 5) if changed.any() else None


def _is_rewritten(rows: MatLike, new: Mask) -> bool:
    """Whether the letters changed, and not only the picture behind them."""
    lightest, darkest = rows >= rows.max() - _EDGE, rows <= rows.min() + _EDGE
    letters = min(lightest, darkest, key=np.count_nonzero)
    return bool(new[letters].mean() >= _REWRITTEN or new.mean() >= _REWRITTEN)


def is_drawn(before: Page, after: Page, box: Box) -> bool:
    """Whether a change on a page is hard and on blank space, as a pointer or a letter is."""
    difference = cv2.absdiff(before.rows[box.slices], after.rows[box.slices])
    blank = (before.blank | after.blank)[box.slices]
    drawn = np.count_nonzero(above(difference, _INK) & blank)
    return bool(drawn > _DRAWN * np.count_nonzero(difference > _SOFT))


def inked(before: Page, after: Page) -> Mask:
    """What changed by as much as ink does."""
    return above(cv2.absdiff(before.rows, after.rows), _NEW_INK)


def has_lines(text: Mask) -> bool:
    lines, height = np.flatnonzero(text.any(axis=1)), len(text)
    return bool(len(lines) >= _PAGE_ROWS * height and lines[-1] - lines[0] >= _PAGE_SPAN * height)


def around(words: Mask) -> Mask:
    return grow(words, 3 * _letter_width(words), 3)


def _strokes(rows: MatLike) -> tuple[Mask, Mask, Mask]:
    """Thin strokes: dark and light ones on an even ground, and white ones with a dark edge."""
    letter, plain = _letter_width(rows), []
    for wipe in cv2.MORPH_CLOSE, cv2.MORPH_OPEN:
        ground = cv2.morphologyEx(rows, wipe, kernel(letter))
        ink = cv2.absdiff(ground, rows)
        plain.append(above(ink, _INK) & ~above(spread(ground, letter), _EDGE))
    return plain[0], plain[1], above(ink, _BOLD) & above(rows, _WHITE)


def _by_a_space(rows: MatLike) -> Mask:
    return grow(1 - above(spread(rows, _letter_width(rows)), _FLAT), 1, 9)


def _words(ink: Mask) -> Mask:
    return _crowded(ink, 3, _STROKES_IN_A_WORD)


def _lines(ink: Mask) -> Mask:
    """Eyes and fingers may pass for a word, but not for a line."""
    return grow(_crowded(ink, 7, _STROKES_IN_A_LINE), 7 * _letter_width(ink), 1)


def _crowded(ink: Mask, letters: int, strokes: int) -> Mask:
    starts = cv2.subtract(ink, np.roll(ink, 1, axis=1))
    _, top, _, height = cv2.boundingRect(starts)
    if height:
        band = starts[top : top + height]
        size = letters * _letter_width(ink), 1
        band[:] = cv2.boxFilter(band, -1, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
    return above(starts, strokes - 1)


def _letter_width(rows: MatLike) -> int:
    """Of a title's letters. Any stroke of text is thinner."""
    return max(9, int(rows.shape[1]) // 48 | 1)
