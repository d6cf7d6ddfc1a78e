"""The CPU's synthesis kernel: `models.planes.render` and rounding, fused into one pass."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.inference.cpu.jit import helper, kernel
from confvfi.inference.cpu.lanes import LANES, Lanes, absolute, find, lanes, larger, load, store
from confvfi.inference.cpu.sampling import (
    MARGIN,
    allocate,
    at,
    bordered,
    clamp,
    cubic,
    enlarged,
    mix,
    padded_copy,
    spot_on,
)
from confvfi.inference.fields import Fields, Floats, indices_of
from confvfi.media.picture import Picture

_TILE_ROWS = 4
_STILL_LEVELS = 2 / 255  # a codec's noise
_STILL_PIXELS = 1.0

Samples = NDArray[Any]


class BorderedPicture:
    """A real frame with its planes as the kernels read them."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.luma, self.chroma = bordered(picture.y), bordered(picture.u, picture.v)


def synthesise_picture(
    fields: Fields, before: BorderedPicture, after: BorderedPicture, t: float
) -> Picture:
    like = before.picture
    luma = np.empty((1, *like.y.shape), like.y.dtype)
    chroma = np.empty((2, *like.u.shape), like.u.dtype)
    for made, sources in (
        (luma, (before.luma, after.luma)),
        (chroma, (before.chroma, after.chroma)),
    ):
        sizes = zip(like.y.shape, made.shape[1:], strict=True)
        rows, columns = (fields.cell / -(-full // size) for full, size in sizes)
        maps, cell = fields.maps, (rows, max(columns, 1.0))
        if columns < 1:
            narrow = cv2.resize(maps.reshape(-1, maps.shape[2]), None, fx=columns, fy=1)
            maps = padded_copy(narrow.reshape(*maps.shape[:2], -1))
        width = made.shape[2]
        scratch = allocate(2, 3, width + 2), np.empty(width // LANES + 1, np.bool_)
        _synthesise(
            made, *sources, maps, cell, (rows, columns), min(float(t), 1.0), like.peak, *scratch
        )
    return Picture(luma[0], chroma[0], chroma[1], like.depth)


@kernel
def _synthesise(
    made: Samples,
    before: Samples,
    after: Samples,
    maps: Floats,
    cell: tuple[float, float],
    unit: tuple[float, float],
    t: float,
    peak: int,
    recent: Floats,
    still: NDArray[np.bool_],
) -> None:
    """Softening a row needs its neighbours, so `recent` has the last three and their softness."""
    planes, height, width = made.shape
    for y in range(height):
        for x in range(0, width, LANES):
            if y % _TILE_ROWS == 0:
                still[x // LANES] = _agree(before, after, y, x, peak) and _rests(
                    maps, y, x, cell, unit
                )
            if still[x // LANES]:
                first, second = _faded(before, after, 0, y, x, t), lanes(0)
                if planes == 2:
                    second = _faded(before, after, 1, y, x, t)
            else:
                first, second = _warped(before, after, maps, y, x, cell, unit, peak)
            if planes == 2:
                store(made, at(made, 0, y, x), clamp(first, 0, peak), width - x)
                store(made, at(made, 1, y, x), clamp(second, 0, peak), width - x)
            else:
                store(recent, at(recent, 0, y % 3, x + 1), first, width - x)
                store(recent, at(recent, 1, y % 3, x + 1), second, width - x)
        if planes == 1:
            recent[0, y % 3, 0], recent[0, y % 3, -1] = recent[0, y % 3, 1], recent[0, y % 3, -2]
            for done in range(max(y - 1, 0), y + (y == height - 1)):
                _soften(made, recent, done, peak)


@helper
def _agree(before: Samples, after: Samples, y: int, x: int, peak: int) -> bool:
    change = lanes(0)
    for plane in range(len(before)):
        for row in range(y - 1, y + _TILE_ROWS + 1):
            start = at(before, plane, row + MARGIN, x + MARGIN)
            change = larger(absolute(load(after, start) - load(before, start)), change)
    return bool(find(change > _STILL_LEVELS * peak + 0.5) == LANES)


@helper
def _rests(
    maps: Floats, y: int, x: int, cell: tuple[float, float], unit: tuple[float, float]
) -> bool:
    """Frames also agree where something passes by between them."""
    spot, reach = spot_on(maps, y + _TILE_ROWS // 2, x, cell[0], cell[1]), lanes(0)
    for field in range(indices_of(maps).weights):
        reach = larger(absolute(enlarged(maps, field, spot)), reach)
    return bool(find(reach * max(unit) > _STILL_PIXELS) == LANES)


@helper
def _faded(before: Samples, after: Samples, plane: int, y: int, x: int, t: float) -> Lanes:
    start = at(before, plane, y + MARGIN, x + MARGIN)
    return mix(load(before, start), load(after, start), t)


@helper
def _warped(
    before: Samples,
    after: Samples,
    maps: Floats,
    y: int,
    x: int,
    cell: tuple[float, float],
    unit: tuple[float, float],
    peak: int,
) -> tuple[Lanes, Lanes]:
    """Luma and its softness, or the two chroma planes."""
    index, chroma = indices_of(maps), len(before) == 2
    spot = spot_on(maps, y, x, cell[0], cell[1])
    first = enlarged(maps, index.residual + chroma, spot) * peak
    second = enlarged(maps, index.residual + 2 if chroma else index.softness, spot)
    second = second * (peak if chroma else 1)
    for tap in range(index.taps):
        across = enlarged(maps, 2 * tap, spot) * unit[1]
        down = enlarged(maps, 2 * tap + 1, spot) * unit[0]
        samples = cubic(before if tap < index.taps // 2 else after, y, x, down, across)
        weight = enlarged(maps, index.weights + tap, spot)
        first, second = first + weight * samples[0], second + weight * samples[1]
    return first, second


@helper
def _soften(made: Samples, recent: Floats, y: int, peak: int) -> None:
    _, height, width = made.shape
    rows = max(y - 1, 0) % 3, y % 3, min(y + 1, height - 1) % 3
    for x in range(0, width, LANES):
        level = load(recent, at(recent, 0, rows[1], x + 1))
        lines = (
            _line(recent, rows[0], x) + 2 * _line(recent, rows[1], x) + _line(recent, rows[2], x)
        )
        level = mix(level, lines / 16, load(recent, at(recent, 1, rows[1], x + 1)))
        store(made, at(made, 0, y, x), clamp(level, 0, peak), width - x)


@helper
def _line(recent: Floats, row: int, x: int) -> Lanes:
    start = at(recent, 0, row, x)
    return load(recent, start) + 2 * load(recent, start + 1) + load(recent, start + 2)
