"""Sampling a plane along enlarged offsets, a row at a time so that the work stays in the cache.

Each step is a loop of its own, because the compiler vectorises only the simple ones.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from confvfi.inference.cpu.jit import kernel
from confvfi.inference.engine import Floats

MARGIN = 4  # of a padded plane: room for every tap of a position clamped two samples outside

Addresses = NDArray[np.uint32]


@kernel
def source_positions(count: int, cell: float, cells: int) -> tuple[Addresses, Floats]:
    """For bilinear enlargement: each sample's first cell, and the share of the next."""
    first, share = np.empty(count, np.uint32), np.empty(count, float32)
    for index in range(count):
        position = min(max((index + 0.5) / cell - 0.5, 0.0), cells - 1.0)
        first[index] = min(int(position), cells - 2)
        share[index] = position - first[index]
    return first, share


@kernel
def widen(
    wide: Floats, fields: Floats, start: int, stop: int, columns: tuple[Addresses, Floats]
) -> None:
    """Bring rows `start` to `stop` of all fields to full width. Row r is kept in wide[r % 2]."""
    first, share = columns
    for row in range(start, stop):
        for field in range(len(fields)):
            source, target = fields[field, row], wide[row % 2, field]
            for x in range(len(target)):
                left = source[first[x]]
                target[x] = left + share[x] * (source[first[x] + np.uint32(1)] - left)


@kernel
def mix(mixed: Floats, wide: Floats, field: int, row: int, share: float, gain: float) -> None:
    """One full-size row of a field, `share` of the way from `row` to the next."""
    upper, lower = wide[row % 2, field], wide[1 - row % 2, field]
    of_upper, of_lower = float32(gain * (1 - share)), float32(gain * share)
    for x in range(len(mixed)):
        mixed[x] = of_upper * upper[x] + of_lower * lower[x]


@kernel
def clamp(value: float32, low: float32, high: float32) -> float32:
    value = value if value > low else low  # in this order, NaN becomes `low`
    return value if value < high else high


@kernel
def locate(
    corners: Addresses, across: Floats, down: Floats, y: int, height: int, back: int
) -> None:
    """Turn offsets into addresses in a padded plane, `back` samples up and left of where they
    point, and leave their fractions."""
    width = len(corners)
    pitch = np.int32(width + 2 * MARGIN)
    origin = np.int32((MARGIN - back) * (pitch + 1))
    for x in range(width):
        column = clamp(across[x] + float32(np.int32(x)), float32(-2), float32(width + 1))
        row = clamp(down[x] + float32(y), float32(-2), float32(height + 1))
        left, top = np.floor(column), np.floor(row)
        across[x], down[x] = column - left, row - top
        corners[x] = np.int32(top) * pitch + np.int32(left) + origin


@kernel
def enlarge(fields: Floats, factor: int) -> Floats:
    """Offsets on a grid `factor` times finer, and in its units."""
    count, height, width = fields.shape
    enlarged = np.empty((count, height * factor, width * factor), float32)
    columns = source_positions(width * factor, float(factor), width)
    rows, shares = source_positions(height * factor, float(factor), height)
    wide = np.empty((2, count, width * factor), float32)
    widened = 0
    for y in range(height * factor):
        row = int(rows[y])
        widen(wide, fields, max(widened, row), row + 2, columns)
        widened = row + 2
        for field in range(count):
            mix(enlarged[field, y], wide, field, row, shares[y], float(factor))
    return enlarged
