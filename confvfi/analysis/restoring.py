"""Puts back what a model must not have touched: held regions, and overlays that stand still."""

import cv2
import numpy as np

from confvfi.analysis.masks import above, boxes, eight_bit, grow, kernel
from confvfi.media.fade import cross_fade
from confvfi.media.picture import Picture, Plane
from confvfi.media.regions import Box, Mask, copy, crop, paste, resize_mask

# In 8-bit levels.
_SAME, _DAMAGED, _STROKE, _DETAIL, _GHOST = 10, 24, 32, 4, 20
_SAMPLED_ROWS = 120
_BLOCK, _MIN_DAMAGED = 16, 3  # a block's side, and the samples in it that call for a closer look
_WINDOW, _MIN_LOST = (11, 11), 18  # the same, for the strokes that make it certain
_REACH, _GHOST_REACH = (61, 21), (31, 7)
_AGREEMENT = 2.5  # times more of an overlay's detail is shared by two frames than is not


def restore(made: Picture, before: Picture, after: Picture, t: float, held: Mask | None) -> Picture:
    """`held` belongs to the gap before `after`, and shows the last real frame."""
    overlays = _damaged_overlays(made, before, after)
    if held is None and not overlays:
        return made
    result = copy(made)
    for box, mask in overlays:
        paste(cross_fade(crop(before, box), crop(after, box), min(t, 1)), crop(result, box), mask)
    if held is not None:
        paste(after if t >= 1 else before, result, held)
    return result


def _damaged_overlays(made: Picture, before: Picture, after: Picture) -> list[tuple[Box, Mask]]:
    """Names and logos that were dragged along with the picture behind them."""
    pictures, stride = (made, before, after), max(1, made.height // _SAMPLED_ROWS)
    damaged = _damaged(*(eight_bit(p.y[::stride], p.depth) for p in pictures))
    if cv2.countNonZero(damaged) < _MIN_DAMAGED:
        return []
    shape = -(-made.height // _BLOCK), -(-made.width // _BLOCK)
    block = _BLOCK, -(-_BLOCK // stride)
    counts = above(cv2.boxFilter(damaged, -1, block, normalize=False), _MIN_DAMAGED - 1)
    found = []
    for part in boxes(grow(resize_mask(counts, shape), 3, 3)):
        box = part.scaled(shape, made.y.shape)
        new, first, second = (eight_bit(p.y[box.slices], p.depth) for p in pictures)
        if (mask := _overlay(new, first, second)) is not None:
            found.append((box, mask))
    return found


def _overlay(new: Plane, first: Plane, second: Plane) -> Mask | None:
    """Where both frames have the same sharp detail and the new one has lost much of it."""
    one, other = (cv2.subtract(p, cv2.blur(p, (7, 7)), dtype=cv2.CV_16S) for p in (first, second))
    shared = cv2.convertScaleAbs(cv2.add(one, other), alpha=0.5)
    lost = above(shared, _STROKE) & _damaged(new, first, second)
    if cv2.countNonZero(lost) <= _MIN_LOST:
        return None
    # The detail of a moving texture agrees here and there by chance, but not all around.
    apart = cv2.blur(cv2.convertScaleAbs(cv2.subtract(one, other), alpha=0.5), _WINDOW)
    still = above(cv2.addWeighted(cv2.blur(shared, _WINDOW), 1, apart, -_AGREEMENT, 0), _DETAIL)
    seeds = above(cv2.boxFilter(lost & still, -1, _WINDOW, normalize=False), _MIN_LOST)
    if not cv2.hasNonZero(seeds):
        return None
    ghosts = grow(_ghosts(new, first, second), 3, 3) & grow(seeds, *_GHOST_REACH)
    return ghosts | grow(still, 5, 5) & grow(seeds, *_REACH)


def _damaged(new: Plane, first: Plane, second: Plane) -> Mask:
    return above(cv2.absdiff(new, first), _DAMAGED) & ~above(cv2.absdiff(first, second), _SAME)


def _ghosts(new: Plane, first: Plane, second: Plane) -> Mask:
    """Where the new picture is lighter or darker than either frame is nearby."""
    lightest = cv2.dilate(cv2.max(first, second), kernel(3, 3))
    darkest = cv2.erode(cv2.min(first, second), kernel(3, 3))
    return above(np.maximum(cv2.subtract(new, lightest), cv2.subtract(darkest, new)), _GHOST)
