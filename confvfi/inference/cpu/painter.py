"""`models.planes.render` fused: enlarge the fields, warp, blend, soften and round in one pass."""

from typing import Any

import cv2
import numpy as np
from numpy import float32
from numpy.typing import NDArray

from confvfi.inference.cpu.jit import kernel
from confvfi.inference.cpu.rows import (
    MARGIN,
    Addresses,
    clamp,
    locate,
    mix,
    source_positions,
    widen,
)
from confvfi.inference.engine import Fields, Floats
from confvfi.media.picture import Picture, Plane


class Canvas:
    """A real frame with a repeated border, so that a sample needs no test of its position."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.luma, self.chroma = _quads(picture.y), _quads(picture.u, picture.v)


def paint(fields: Fields, before: Canvas, after: Canvas) -> Picture:
    like = before.picture
    luma = np.empty((1, *like.y.shape), like.y.dtype)
    chroma = np.empty((2, *like.u.shape), like.u.dtype)
    taps = [*fields.offsets, fields.weights]
    for made, sources, own in (
        (luma, (before.luma, after.luma), [fields.residual[:1], fields.softness]),
        (chroma, (before.chroma, after.chroma), [fields.residual[1:]]),
    ):
        sizes = zip(like.y.shape, made.shape[1:], strict=True)
        rows, columns = (fields.cell / -(-full // size) for full, size in sizes)
        _paint(made, *sources, np.concatenate(taps + own), rows, columns, like.peak)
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
def _paint(
    made: NDArray[Any],
    before: NDArray[Any],
    after: NDArray[Any],
    fields: Floats,
    cell_rows: float,
    cell_columns: float,
    peak: int,
) -> None:
    """`fields` is x and y of each tap, their weights, and two more: for luma a residual and
    softness, for chroma two residuals."""
    planes, height, width = made.shape
    taps = (len(fields) - 2) // 3
    pitch = width + 2 * MARGIN
    columns = source_positions(width, cell_columns, fields.shape[2])
    rows, shares = source_positions(height, cell_rows, fields.shape[1])
    wide, widened = np.empty((2, len(fields), width), float32), 0
    # Softening a row needs its neighbours, so the last three are kept, row y at y % 3.
    recent = np.empty((3, 2, width), float32)
    across, down, weight = (
        np.empty(width, float32),
        np.empty(width, float32),
        np.empty(width, float32),
    )
    corners, patches = np.empty(width, np.uint32), np.empty((4, width), before.dtype)
    spare = np.empty(width + 2, float32)

    for y in range(height):
        row, share, sums = int(rows[y]), shares[y], recent[y % 3]
        widen(wide, fields, max(widened, row), row + 2, columns)
        widened = row + 2
        for extra in range(2):
            mix(sums[extra], wide, 3 * taps + extra, row, share, peak if extra < planes else 1.0)
        for tap in range(taps):
            mix(across, wide, 2 * tap, row, share, cell_columns)
            mix(down, wide, 2 * tap + 1, row, share, cell_rows)
            mix(weight, wide, 2 * taps + tap, row, share, 1.0)
            locate(corners, across, down, y, height, 1)
            source = before if tap < taps // 2 else after
            for plane in range(planes):
                _gather(patches, source[plane * pitch * (height + 2 * MARGIN) :], corners, pitch)
                _accumulate(sums[plane], patches, across, down, weight)
        if planes == 2:
            for plane in range(planes):
                _round(made[plane, y], sums[plane], peak)
            continue
        for done in range(max(y - 1, 0), y + (y == height - 1)):
            above, below = recent[max(done - 1, 0) % 3, 0], recent[min(done + 1, y) % 3, 0]
            _soften(weight, above, recent[done % 3, 0], below, recent[done % 3, 1], spare)
            _round(made[0, done], weight, peak)


@kernel
def _gather(patches: NDArray[Any], quads: NDArray[Any], corners: Addresses, pitch: int) -> None:
    step = np.uint64(pitch)
    for x in range(len(corners)):
        address = np.uint64(corners[x])
        for row in range(4):
            patches[row, x] = quads[address]
            address += step


@kernel
def _cubic(share: float32) -> tuple[float32, float32, float32, float32]:
    """The kernel that torch and OpenCV use, with a = -0.75."""
    rest = float32(1) - share
    outer = float32(-0.75) * share * rest
    second = (float32(1.25) * share - float32(2.25)) * share * share + float32(1)
    return outer * rest, second, float32(1) - outer - second, outer * share


@kernel
def _accumulate(
    sums: Floats, patches: NDArray[Any], across: Floats, down: Floats, weight: Floats
) -> None:
    bits = 2 * patches.itemsize
    mask = (1 << bits) - 1
    for x in range(len(sums)):
        columns, rows = _cubic(across[x]), _cubic(down[x])
        sample = float32(0)
        for row in range(4):
            quad = np.int64(patches[row, x])
            line = float32(0)
            for column in range(4):
                line += columns[column] * float32(np.int32(quad >> column * bits & mask))
            sample += rows[row] * line
        sums[x] += weight[x] * sample


@kernel
def _soften(
    soft: Floats, above: Floats, row: Floats, below: Floats, softness: Floats, spare: Floats
) -> None:
    for x in range(len(row)):
        spare[x + 1] = (above[x] + row[x] + row[x] + below[x]) * float32(1 / 16)
    spare[0], spare[-1] = spare[1], spare[-2]
    for x in range(len(row)):
        blurred = spare[x] + spare[x + 1] + spare[x + 1] + spare[x + 2]
        soft[x] = row[x] + softness[x] * (blurred - row[x])


@kernel
def _round(samples: NDArray[Any], sums: Floats, peak: int) -> None:
    for x in range(len(sums)):
        samples[x] = np.int32(clamp(sums[x], float32(0), float32(peak)) + float32(0.5))
