"""Finds the tiles of a gallery, and insets, by the seams between them.

A seam is sharp and exactly upright or level, which edges that a camera sees seldom are for long.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, islice, starmap
from math import sqrt

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.analysis.frame import Frame
from confvfi.analysis.masks import eight_bit, kernel
from confvfi.media.picture import Picture
from confvfi.media.regions import Box
from confvfi.timeline import CLOCK_RATE

_LOOK_INTERVAL = CLOCK_RATE
_SAMPLES = 180  # along a seam
_MAX_LINES, _MAX_RECTANGLES = 12, 192  # lines in each direction
_MIN_PIXELS, _MAX_ASPECT = 32, 2.7
_MIN_SIDE, _GUTTER = 1 / 9, 0.02  # of the picture's side
_MAX_AREA, _MIN_GRID = 0.87, 0.5  # of its area
_SHARPER, _MIN_STEP = 1.5, 2.1  # a ratio, and 8-bit levels
# The share of a side that shows a seam. Tiles of one size bear each other out, so need less.
_FAINT_SIDE, _MEAN_SIDE, _PLAIN_SIDE = 0.25, 0.6, 0.7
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
        least = max(1, int(_MIN_SIDE * len(self._seen)))
        runs = cv2.boxFilter(self._seen, -1, (1, least), normalize=False)
        counts = self._seen.sum(axis=0, dtype=np.int32) * (runs.max(axis=0) > _PLAIN_SIDE * least)
        # A gutter has two edges, and one will do.
        near = kernel(2 * int(_GUTTER * len(counts)) + 1)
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


@dataclass(frozen=True)
class Layout:
    """A stream's tiles, which are looked for again now and then."""

    tiles: tuple[Box, ...] = ()
    seen: Frame | None = None

    def then(self, frame: Frame) -> "Layout":
        if self.seen is None or not frame.picture.same_format(self.seen.picture):
            return Layout(find_tiles(frame.picture), frame)
        if abs(frame.time - self.seen.time) < _LOOK_INTERVAL:
            return self
        return Layout(find_tiles(frame.picture, self.tiles), frame)


def find_tiles(picture: Picture, known: tuple[Box, ...] = ()) -> tuple[Box, ...]:
    """Rectangles that do not overlap. `known` ones stay while they fit and no more are found."""
    luma = eight_bit(picture.y, picture.depth)
    if min(luma.shape) < 2 * _MIN_PIXELS:
        return ()
    upright, level = _Seams(luma), _Seams(luma.T)
    framed = _framed(upright, level)
    sizes = np.array([(box.width, box.height) for box in framed]).reshape(-1, 2)
    alike = np.abs(sizes[:, None] - sizes).max(axis=2) <= _GUTTER * max(luma.shape)
    grids = (_apart(compress(framed, row)) for row in dict.fromkeys(map(bytes, alike)))
    grid = max((grid for grid in grids if len(grid) > 1), key=_merit, default=[])
    if sum(box.area for box in grid) < _MIN_GRID * luma.size:
        grid = []
    plain = [box for box in framed if framed[box] >= _PLAIN_SIDE]
    tiles = _apart([*grid, *sorted(plain, key=lambda box: box.area)])
    if len(tiles) <= len(known) and all(_fits(box, upright, level) for box in known):
        return known
    return tuple(sorted(tiles, key=lambda box: (box.top, box.left)))


def _framed(upright: _Seams, level: _Seams) -> dict[Box, float]:
    """Each rectangle with seams around it, and the share of its faintest side. Clearest first."""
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
    framed = zip(starmap(Box, corners), sides.min(axis=0)[order], strict=True)
    sized = (each for each in framed if _is_tile_sized(each[0], int(xs[-1]), int(ys[-1])))
    return dict(islice(sized, _MAX_RECTANGLES))


def _is_tile_sized(box: Box, width: int, height: int) -> bool:
    return (
        box.width >= max(_MIN_PIXELS, _MIN_SIDE * width)
        and box.height >= max(_MIN_PIXELS, _MIN_SIDE * height)
        and box.area <= _MAX_AREA * width * height
        and 1 / _MAX_ASPECT <= box.width / box.height <= _MAX_ASPECT
    )


def _merit(grid: list[Box]) -> float:
    """Many tiles are better than a few that each hold several."""
    return sum(box.area for box in grid) * sqrt(len(grid))


def _apart(boxes: Iterable[Box]) -> list[Box]:
    """Each box that overlaps none taken before it."""
    taken: list[Box] = []
    for box in boxes:
        if not any(map(box.overlaps, taken)):
            taken.append(box)
    return taken


def _fits(box: Box, upright: _Seams, level: _Seams) -> bool:
    xs, ys = np.array([box.left, box.right]), np.array([box.top, box.bottom])
    sides = [*upright.shares(xs, ys)[:, 0, 1], *level.shares(ys, xs)[:, 0, 1]]
    return bool(min(sides) >= _FAINT_SIDE)
