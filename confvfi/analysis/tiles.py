"""Finds the tiles of a gallery, and insets."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, islice
from math import sqrt

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.analysis.frame import Frame
from confvfi.analysis.masks import above, boxes, eight_bit, kernel
from confvfi.analysis.seams import GUTTER, MIN_SIDE, PLAIN_SIDE, are_framed, rectangles
from confvfi.media.picture import Picture
from confvfi.media.regions import Box
from confvfi.timeline import CLOCK_RATE

_LOOK_INTERVAL = CLOCK_RATE
_MAX_RECTANGLES = 192
_MIN_PIXELS, _MAX_ASPECT = 32, 2.7
_MAX_AREA, _MIN_GRID = 0.87, 0.5  # of the picture's area
_GROUND, _RIM = 8, 0.6  # 8-bit levels; the share of a rim that settles what it is
_SLACK = 4  # pixels by which a panel's side may seem to move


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
    tiles = []
    for panel in _panels(luma):
        found = _by_seams(luma, panel, grid_only=True) or [panel]
        tiles += [tile for tile in found if _is_tile_sized(tile, luma)]
    tiles = _apart(tiles) or _by_seams(luma, Box(0, 0, *luma.shape[::-1]), grid_only=False)
    if known and len(tiles) <= len(known):
        lost = tuple(box for box in known if not any(_is_near(box, tile) for tile in tiles))
        if not lost or are_framed(lost, luma):
            return known
    return tuple(sorted(tiles, key=lambda box: (box.top, box.left)))


def _panels(luma: MatLike) -> list[Box]:
    """The rectangles that stand on a ground of one level, if the picture's rim shows one."""
    rim = _rim(luma)
    ground = int(np.bincount(rim).argmax())
    if np.mean(np.abs(rim.astype(int) - ground) <= 1) < _RIM:
        return []
    content = above(cv2.absdiff(luma, np.full_like(luma, ground)), _GROUND)
    content = above(cv2.morphologyEx(content, cv2.MORPH_OPEN, kernel(5, 5)), 0)
    large = (box for box in boxes(content) if min(box.width, box.height) >= _MIN_PIXELS)
    inner = np.s_[_SLACK:-_SLACK, _SLACK:-_SLACK]
    return [box for box in large if _rim(content[box.slices][inner]).mean() >= _RIM]


def _rim(plane: MatLike) -> MatLike:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _by_seams(luma: MatLike, part: Box, *, grid_only: bool) -> list[Box]:
    """Tiles of one size bear each other out. Any other needs a plain seam on every side."""
    placed = ((box.moved(part.left, part.top), side) for box, side in rectangles(luma[part.slices]))
    sized = ((box, side) for box, side in placed if _is_tile_sized(box, luma))
    framed = dict(islice(sized, _MAX_RECTANGLES))
    sizes = np.array([(box.width, box.height) for box in framed]).reshape(-1, 2)
    alike = np.abs(sizes[:, None] - sizes).max(axis=2) <= GUTTER * max(part.width, part.height)
    grids = (_apart(compress(framed, row)) for row in dict.fromkeys(map(bytes, alike)))
    grid = max((grid for grid in grids if len(grid) > 1), key=_merit, default=[])
    if sum(box.area for box in grid) < (_MAX_AREA if grid_only else _MIN_GRID) * part.area:
        grid = []
    plain = [] if grid_only else [box for box in framed if framed[box] >= PLAIN_SIDE]
    return _apart([*grid, *sorted(plain, key=lambda box: box.area / framed[box] ** 4)])


def _is_tile_sized(box: Box, luma: MatLike) -> bool:
    height, width = luma.shape
    return bool(
        box.width >= max(_MIN_PIXELS, MIN_SIDE * width)
        and box.height >= max(_MIN_PIXELS, MIN_SIDE * height)
        and box.area <= _MAX_AREA * width * height
        and 1 / _MAX_ASPECT <= box.width / box.height <= _MAX_ASPECT
    )


def _is_near(box: Box, other: Box) -> bool:
    return all(abs(own - theirs) <= _SLACK for own, theirs in zip(box, other, strict=True))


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
