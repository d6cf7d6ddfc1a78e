"""Finds rectangles by the seams around them.

A seam is sharp and exactly upright or level, which edges that a camera sees seldom are for long.
"""

from collections.abc import Iterator
from itertools import starmap

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.analysis.masks import kernel
from confvfi.media.regions import Box

MIN_SIDE, GUTTER = 1 / 9, 0.02  # of the picture's side
_SAMPLES = 180  # along a seam
_MAX_LINES = 12  # in each direction
_SHARPER, _MIN_STEP = 1.5, 2.1  # a ratio, and 8-bit levels
# The share of a side that shows a seam. Two tiles may be alike along much of it.
_FAINT_SIDE, _MEAN_SIDE, PLAIN_SIDE = 0.25, 0.6, 0.7
_BORDER = 2  # what the picture's own sides score


class _Seams:
    """The upright seams of a plane."""

    def __init__(self, plane: MatLike) -> None:
        self._stride = max(1, len(plane) // _SAMPLES)
        rows = np.ascontiguousarray(plane[:: self._stride])
        padded = cv2.copyMakeBorder(rows, 0, 0, 4, 4, cv2.BORDER_REPLICATE)
        steps = cv2.absdiff(padded[:, 1:], padded[:, :-1])
        # A scaled seam is two samples wide. On one side of it at least, the steps are far smaller.
        pairs = cv2.add(steps[:, 1:], steps[:, :-1])
        beside = cv2.min(pairs[:, :-5], pairs[:, 5:])
        least = cv2.addWeighted(beside, _SHARPER, beside, 0, _MIN_STEP)
        self._seen = (steps[:, 3:-3] >= least).view(np.uint8)
        self._seen[:, [0, -1]] = _BORDER

    def lines(self) -> NDArray[np.intp]:
        """The columns at which a seam may begin a tile, with the picture's two sides."""
        least = max(1, int(MIN_SIDE * len(self._seen)))
        runs = cv2.boxFilter(self._seen, -1, (1, least), normalize=False)
        counts = self._seen.sum(axis=0, dtype=np.int32) * (runs.max(axis=0) > PLAIN_SIDE * least)
        # A gutter has two edges, and one will do.
        near = kernel(2 * int(GUTTER * len(counts)) + 1)
        ranks = (counts + np.linspace(0, 0.5, len(counts))).astype(np.float32)
        columns = np.flatnonzero((cv2.dilate(ranks[None], near)[0] == ranks) & (counts > 0))
        return np.sort(columns[np.argsort(-counts[columns])[:_MAX_LINES]])

    def shares(self, columns: NDArray[np.intp], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """By column, first row and last row: how much of the line between them is a seam."""
        sums = np.pad(self._seen[:, columns].cumsum(axis=0, dtype=np.int32), ((1, 0), (0, 0)))
        places = -(-rows // self._stride)
        totals = sums[places].T
        lengths = np.maximum(1, places[None] - places[:, None])
        return np.asarray((totals[:, None] - totals[..., None]) / lengths)


def rectangles(luma: MatLike) -> Iterator[tuple[Box, float]]:
    """Each rectangle with seams around it, and the share of its faintest side. Clearest first."""
    upright, level = _Seams(luma), _Seams(luma.T)
    xs, ys = upright.lines(), level.lines()
    across, down = upright.shares(xs, ys), level.shares(ys, xs).transpose(1, 2, 0)
    tall, wide = across >= _FAINT_SIDE, down >= _FAINT_SIDE
    # The axes are left, right, top and bottom.
    i, j, k, n = np.nonzero(tall[:, None] & tall[None] & wide[..., None] & wide[:, :, None])
    sides = np.array([across[i, k, n], across[j, k, n], down[i, j, k], down[i, j, n]])
    inner = sides < _BORDER
    mean = sides.sum(axis=0, where=inner) / np.maximum(1, inner.sum(axis=0))
    order = np.argsort(-mean, kind="stable")[: np.count_nonzero(mean >= _MEAN_SIDE)]
    corners = np.column_stack([xs[i], ys[k], xs[j], ys[n]])[order].tolist()
    return zip(starmap(Box, corners), sides.min(axis=0)[order], strict=True)


def are_framed(boxes: tuple[Box, ...], luma: MatLike) -> bool:
    """Whether each side of each box shows a seam, if only a faint one."""
    upright, level = _Seams(luma), _Seams(luma.T)
    for box in boxes:
        xs, ys = np.array([box.left, box.right]), np.array([box.top, box.bottom])
        if min(*upright.shares(xs, ys)[:, 0, 1], *level.shares(ys, xs)[:, 0, 1]) < _FAINT_SIDE:
            return False
    return True
