"""`synthesise` for a CPU: enlarge the fields, warp, blend and round, a row at a time."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.inference.engine import Fields, Floats
from confvfi.inference.jit import kernel
from confvfi.media.picture import Picture, Plane

MARGIN = 4  # wide enough for every tap of a position clamped two samples outside
_f32 = np.float32


class Canvas:
    """A real frame with a repeated border, so that a sample needs no test of its position."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.luma, self.chroma = _quads(picture.y), _quads(picture.u, picture.v)


def paint(fields: Fields, before: Canvas, after: Canvas) -> Picture:
    like = before.picture
    luma = np.empty((1, *like.y.shape), like.y.dtype)
    chroma = np.empty((2, *like.u.shape), like.u.dtype)
    for made, first, second, residual in (
        (luma, before.luma, after.luma, fields.residual[:1]),
        (chroma, before.chroma, after.chroma, fields.residual[1:]),
    ):
        rows, columns = (
            fields.cell / -(-a // b) for a, b in zip(like.y.shape, made.shape[1:], strict=True)
        )
        _paint(
            made, first, second, fields.offsets, fields.weights, residual, rows, columns, like.peak
        )
    return Picture(luma[0], chroma[0], chroma[1], like.depth)


def _quads(*planes: Plane) -> NDArray[Any]:
    """An overlapping view in which one load fetches four neighbouring samples."""
    height, width = planes[0].shape
    padded = np.empty((len(planes), height + 2 * MARGIN, width + 2 * MARGIN), planes[0].dtype)
    for plane, target in zip(planes, padded, strict=True):
        cv2.copyMakeBorder(plane, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE, target)
    size = padded.itemsize
    return np.ndarray((padded.size - 3,), f"u{4 * size}", padded.data, strides=(size,))


@kernel
def source_positions(count: int, cell: float, cells: int) -> tuple[NDArray[np.uint32], Floats]:
    """For bilinear enlargement: each sample's first cell, and the share of the next."""
    positions = np.clip((np.arange(count) + 0.5) / cell - 0.5, 0, cells - 1)
    first = np.minimum(positions.astype(np.uint32), np.uint32(cells - 2))
    return first, (positions - first).astype(np.float32)


@kernel
def widen(wide: Floats, row: Floats, first: NDArray[np.uint32], share: Floats, gain: float) -> None:
    for x in range(len(wide)):
        left = row[first[x]]
        wide[x] = (left + share[x] * (row[first[x] + np.uint32(1)] - left)) * _f32(gain)


@kernel
def clamp(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    value = value if value > low else low
    return value if value < high else high


@kernel
def _cubic(share: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The kernel that torch and OpenCV use, with a = -0.75."""
    rest = _f32(1) - share
    outer = _f32(-0.75) * share * rest
    second = (_f32(1.25) * share - _f32(2.25)) * share * share + _f32(1)
    return outer * rest, second, _f32(1) - outer - second, outer * share


@kernel
def _paint(
    made: NDArray[Any],
    before: NDArray[Any],
    after: NDArray[Any],
    offsets: Floats,
    weights: Floats,
    residual: Floats,
    cell_rows: float,
    cell_columns: float,
    peak: int,
) -> None:
    planes, height, width = made.shape
    taps = len(weights)
    pitch = width + 2 * MARGIN
    first_column, column_share = source_positions(width, cell_columns, weights.shape[2])
    first_row, row_share = source_positions(height, cell_rows, weights.shape[1])
    # Two rows of every field, already at full width; grid row r is kept at r % 2.
    wide = np.empty((2, 3 * taps + planes, width), np.float32)
    widened = 0
    total = np.empty((planes, width), np.float32)
    corner = np.empty(width, np.uint32)
    across, down, weight = np.empty(width, _f32), np.empty(width, _f32), np.empty(width, _f32)
    patches = np.empty((4, width), before.dtype)

    for y in range(height):
        for row in range(max(widened, first_row[y]), first_row[y] + 2):
            for tap in range(taps):
                fields = wide[row % 2, 3 * tap :]
                widen(fields[0], offsets[tap, 0, row], first_column, column_share, cell_columns)
                widen(fields[1], offsets[tap, 1, row], first_column, column_share, cell_rows)
                widen(fields[2], weights[tap, row], first_column, column_share, 1.0)
            for plane in range(planes):
                target = wide[row % 2, 3 * taps + plane]
                widen(target, residual[plane, row], first_column, column_share, float(peak))
            widened = row + 1
        upper, lower, share = wide[first_row[y] % 2], wide[1 - first_row[y] % 2], row_share[y]

        for plane in range(planes):
            mix(total[plane], upper[3 * taps + plane], lower[3 * taps + plane], share)
        for tap in range(taps):
            mix(across, upper[3 * tap], lower[3 * tap], share)
            mix(down, upper[3 * tap + 1], lower[3 * tap + 1], share)
            mix(weight, upper[3 * tap + 2], lower[3 * tap + 2], share)
            locate(corner, across, down, y, height, MARGIN - 1)
            source = before if tap < taps // 2 else after
            for plane in range(planes):
                _gather(patches, source[plane * pitch * (height + 2 * MARGIN) :], corner, pitch)
                _accumulate(total[plane], patches, across, down, weight)
        for plane in range(planes):
            sums, samples = total[plane], made[plane, y]
            for x in range(width):
                samples[x] = np.int32(clamp(sums[x], _f32(0), _f32(peak)) + _f32(0.5))


@kernel
def mix(mixed: Floats, upper: Floats, lower: Floats, share: np.float32) -> None:
    for x in range(len(mixed)):
        mixed[x] = upper[x] + share * (lower[x] - upper[x])


@kernel
def locate(
    corner: NDArray[np.uint32], across: Floats, down: Floats, y: int, height: int, start: int
) -> None:
    """Turn a row of offsets into addresses in a padded plane, and leave their fractions."""
    width = len(corner)
    pitch = np.int32(width + 2 * MARGIN)
    origin = np.int32(start * (pitch + 1))
    for x in range(width):
        column = clamp(across[x] + _f32(np.int32(x)), _f32(-2), _f32(width + 1))
        row = clamp(down[x] + _f32(y), _f32(-2), _f32(height + 1))
        left, top = np.floor(column), np.floor(row)
        across[x], down[x] = column - left, row - top
        corner[x] = np.int32(top) * pitch + np.int32(left) + origin


@kernel
def _gather(
    patches: NDArray[Any], quads: NDArray[Any], corner: NDArray[np.uint32], pitch: int
) -> None:
    # On its own, so that the arithmetic after it runs on whole vectors.
    step = np.uint64(pitch)
    for x in range(len(corner)):
        address = np.uint64(corner[x])
        for row in range(4):
            patches[row, x] = quads[address]
            address += step


@kernel
def _accumulate(
    total: Floats, patches: NDArray[Any], across: Floats, down: Floats, weight: Floats
) -> None:
    bits = 2 * patches.itemsize
    mask = (1 << bits) - 1
    for x in range(len(total)):
        columns, rows = _cubic(across[x]), _cubic(down[x])
        sample = _f32(0)
        for row in range(4):
            quad = np.int64(patches[row, x])
            line = _f32(0)
            for column in range(4):
                line += columns[column] * _f32(np.int32(quad >> column * bits & mask))
            sample += rows[row] * line
        total[x] += weight[x] * sample
