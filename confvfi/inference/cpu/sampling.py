"""Reading planes between their samples, for a run of neighbouring pixels.

Neighbours move almost alike, so one small window of plain loads serves a whole run, where each
pixel would otherwise need a gather. A run that spans an edge in the motion takes several windows.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from confvfi.inference.cpu.jit import helper
from confvfi.inference.cpu.lanes import (
    LANES,
    Lanes,
    find,
    floor,
    lanes,
    larger,
    load,
    ramp,
    smaller,
    take,
    where,
    whole,
)
from confvfi.inference.fields import Floats
from confvfi.models import formulas

MARGIN = 6  # of a bordered plane: enough for any window around a position two samples outside


def allocate(*shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """An empty array, with space behind it for the end of a `load`."""
    return np.empty(math.prod(shape) + LANES, dtype)[:-LANES].reshape(shape)


def padded_copy(array: NDArray[Any]) -> Floats:
    copy = allocate(*array.shape)
    copy[...] = array
    return copy


def bordered(*planes: NDArray[Any]) -> NDArray[Any]:
    """The planes with a repeated border, so that a sample needs no test of its position."""
    height, width = planes[0].shape
    padded = allocate(len(planes), height + 2 * MARGIN, width + 2 * MARGIN, dtype=planes[0].dtype)
    for plane, target in zip(planes, padded, strict=True):
        cv2.copyMakeBorder(plane, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE, target)
    return padded


@helper
def at(array: NDArray[Any], plane: int, y: int, x: int) -> int:
    return int((plane * array.shape[1] + y) * array.shape[2] + x)


@helper
def clamp(value: Lanes, low: float, high: float) -> Lanes:
    return smaller(larger(value, low), high)


@helper
def mix(first: Lanes, second: Lanes, share: Lanes) -> Lanes:
    return first + share * (second - first)


class GridPosition(NamedTuple):
    """Where a run of pixels lies on a coarser grid."""

    start: int
    cells: Lanes  # each pixel's, counted from `start`
    across: Lanes
    down: float


@helper
def spot_on(fields: Floats, y: int, x: int, cell_rows: float, cell_columns: float) -> GridPosition:
    """A cell must be at least one pixel wide."""
    _, height, width = fields.shape
    row = min(max((y + 0.5) / cell_rows - 0.5, 0.0), height - 1.0)
    top = min(int(row), height - 2)
    left = min(max(int((x + 0.5) / cell_columns - 0.5), 0), width - 1)
    columns = clamp(ramp(x + 0.5) / cell_columns - 0.5, left, width - 1) - left
    cells = floor(columns)
    return GridPosition(top * width + left, cells, columns - cells, row - top)


@helper
def enlarged(fields: Floats, field: int, spot: GridPosition) -> Lanes:
    start = at(fields, field, 0, spot.start)
    row = mix(load(fields, start), load(fields, start + fields.shape[2]), spot.down)
    following = spot.cells + (spot.across > 0)
    return mix(take(row, spot.cells), take(row, following), spot.across)


@helper
def _inside(planes: NDArray[Any], y: int, x: int, down: Lanes, across: Lanes) -> tuple[Lanes, ...]:
    """Offsets cut short at the border, the lanes that are in the row, and one of those."""
    height, width = planes.shape[1] - 2 * MARGIN, planes.shape[2] - 2 * MARGIN
    columns = ramp(x)
    across = smaller(larger(across, -2 - columns), width + 1 - columns)
    return (
        clamp(down, -2 - y, height + 1 - y),
        across,
        columns < width,
        min(LANES // 2, width - 1 - x),
    )


@helper
def _window(offsets: Lanes, lane: int) -> tuple[int, Lanes, Lanes]:
    """A start, the offsets counted from it, and which are within two samples, as `lane` is."""
    start = floor(take(offsets, lane) - 0.5)
    offsets -= start
    return whole(start), offsets, where(offsets < 0, 0, offsets < 2)


@helper
def linear(planes: Floats, y: int, x: int, down: Lanes, across: Lanes) -> Lanes:
    """The first of some bordered planes, at each pixel of a run plus its offset."""
    down, across, waiting, lane = _inside(planes, y, x, down, across)
    result = lanes(0)
    while lane < LANES:
        (top, rows, tall), (left, columns, wide) = _window(down, lane), _window(across, lane)
        corner, served = at(planes, 0, y + top + MARGIN, x + left + MARGIN), tall * wide
        result = where(served, _weighted(planes, corner, _tent(rows), _tent(columns)), result)
        waiting = where(served, 0, waiting)
        lane = find(waiting)
    return result


@helper
def cubic(planes: NDArray[Any], y: int, x: int, down: Lanes, across: Lanes) -> tuple[Lanes, Lanes]:
    """As `linear`, of one plane or two."""
    down, across, waiting, lane = _inside(planes, y, x, down, across)
    first = second = lanes(0)
    while lane < LANES:
        (top, rows, tall), (left, columns, wide) = _window(down, lane), _window(across, lane)
        corner, served = at(planes, 0, y + top + MARGIN - 1, x + left + MARGIN - 1), tall * wide
        weights = _curve(rows), _curve(columns)
        first = where(served, _weighted(planes, corner, weights[0], weights[1]), first)
        if len(planes) == 2:
            second = where(
                served, _weighted(planes, at(planes, 1, 0, corner), weights[0], weights[1]), second
            )
        waiting = where(served, 0, waiting)
        lane = find(waiting)
    return first, second


@helper
def _tent(position: Lanes) -> tuple[Lanes, ...]:
    first, last = larger(1 - position, 0), larger(position - 1, 0)
    return first, 1 - first - last, last


@helper
def _curve(position: Lanes) -> tuple[Lanes, ...]:
    early = position < 1
    a, b, c, d = formulas.cubic_weights(where(early, position, position - 1))
    return (
        where(early, a, 0),
        where(early, b, a),
        where(early, c, b),
        where(early, d, c),
        where(early, 0, d),
    )


@helper
def _weighted(
    planes: NDArray[Any], corner: int, rows: tuple[Lanes, ...], columns: tuple[Lanes, ...]
) -> Lanes:
    total = lanes(0)
    for of_row in rows:
        line = lanes(0)
        for step, of_column in enumerate(columns):
            line += of_column * load(planes, corner + step)
        total += of_row * line
        corner += planes.shape[2]
    return total
