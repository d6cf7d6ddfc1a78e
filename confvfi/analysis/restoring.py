"""Puts back what a model must not have touched: held regions, and overlays that stand still."""

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.analysis.masks import above, boxes, eight_bit, grow, spread
from confvfi.media.picture import Picture
from confvfi.media.regions import Box, Mask, copy, crop, paste

# In 8-bit levels.
_SAME, _DAMAGED, _EDGE = 10, 24, 64
_BLOCK, _MIN_DAMAGED = 16, 6  # a block's side, and the samples in it that call for a closer look
_WINDOW = 15
_MIN_EDGES, _STILL_SHARE = 16, 0.6  # samples in a window; the share of them that stands still


def restore(made: Picture, before: Picture, after: Picture, t: float, held: Mask | None) -> Picture:
    """`held` belongs to the gap before `after`, and shows the last real frame."""
    real = after if t >= 1 else before
    overlays = _damaged_overlays(made, before, after)
    if held is None and not overlays:
        return made
    result = copy(made)
    for box, mask in overlays:
        paste(crop(real, box), crop(result, box), mask)
    if held is not None:
        paste(real, result, held)
    return result


def _damaged_overlays(made: Picture, before: Picture, after: Picture) -> list[tuple[Box, Mask]]:
    """A name or a logo is sharp, and the same in both frames while the picture behind it moves."""
    new, first, second = (eight_bit(p.y, p.depth) for p in (made, before, after))
    damaged = above(cv2.absdiff(new, first), _DAMAGED)
    x, y, width, height = cv2.boundingRect(damaged)
    if not width:
        return []
    within = np.s_[y : y + height, x : x + width]
    damaged[within] &= 1 - above(cv2.absdiff(first[within], second[within]), _SAME)
    blocks = _blocks(damaged)
    found = []
    for part in boxes(grow(above(blocks, _MIN_DAMAGED - 1), 3, 3)):
        box = part.scaled(blocks.shape, damaged.shape)
        if (mask := _still_edges(first[box.slices], second[box.slices])).any():
            found.append((box, mask))
    return found


def _blocks(mask: Mask) -> MatLike:
    sums = cv2.integral(mask)[::_BLOCK, ::_BLOCK]
    counts = np.diff(np.diff(sums, axis=0, append=sums[-1:]), axis=1, append=sums[:, -1:])
    return counts.astype(np.float32)


def _still_edges(first: MatLike, second: MatLike) -> Mask:
    """A moving texture is the same here and there by chance, but not along most of its edges."""
    same = 1 - above(cv2.absdiff(first, second), _SAME)
    edges = above(cv2.min(spread(first, 3, 3), spread(second, 3, 3)), _EDGE)
    still, every = (
        cv2.boxFilter(mask, -1, (_WINDOW, _WINDOW), normalize=False)
        for mask in (edges & same, edges)
    )
    overlay = above(still, _MIN_EDGES) & above(
        cv2.addWeighted(still, 1, every, -_STILL_SHARE, 0), 0
    )
    return same & grow(overlay, 5, 5)
