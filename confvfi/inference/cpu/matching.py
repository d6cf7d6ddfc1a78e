"""`models.trajectory.match` fused for a CPU."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from confvfi.inference.cpu.jit import kernel
from confvfi.inference.cpu.rows import MARGIN, locate, mix, source_positions, widen
from confvfi.inference.engine import Floats
from confvfi.models import formulas

_PRODUCTS = 9


class Evidence(NamedTuple):
    cues: Floats  # the first four are the steps
    energies: Floats  # contrast, and the two mismatches


def match(lumas: tuple[Floats, ...], path: Floats, t: float, s: float) -> Evidence:
    """`lumas` are padded by `MARGIN`."""
    factor = (lumas[0].shape[1] - 2 * MARGIN) // path.shape[2]
    cells = _products(_warp(lumas, path_offsets(path, t, s), factor), factor, s)
    cues, energies = _solve(cells, factor)
    cues[4:7] = formulas.level_cue(np.log(energies + formulas.ENERGY_FLOOR))
    return Evidence(cues, energies)


@kernel
def path_offsets(path: Floats, t: float, s: float) -> Floats:
    """x and y to the frames before, after and earlier."""
    offsets = np.empty_like(path)
    source, target = path.reshape(6, -1), offsets.reshape(6, -1)
    for axis in range(2):
        velocity, curvature, bend = source[axis], source[2 + axis], source[4 + axis]
        before, after, earlier = target[axis], target[2 + axis], target[4 + axis]
        for i in range(len(velocity)):
            before[i], after[i], earlier[i] = formulas.path_offsets(
                velocity[i], curvature[i], bend[i], t, s
            )
    return offsets


@kernel
def _warp(lumas: tuple[Floats, ...], offsets: Floats, factor: int) -> Floats:
    """With one repeated column on each side."""
    height, width = offsets.shape[1] * factor, offsets.shape[2] * factor
    warped = np.empty((3, height, width + 2), float32)
    columns = source_positions(width, float(factor), offsets.shape[2])
    rows, shares = source_positions(height, float(factor), offsets.shape[1])
    wide, widened = np.empty((2, 6, width), float32), 0
    across, down, corners = (
        np.empty(width, float32),
        np.empty(width, float32),
        np.empty(width, np.uint32),
    )
    one, pitch = np.uint64(1), np.uint64(width + 2 * MARGIN)
    for y in range(height):
        row = int(rows[y])
        widen(wide, offsets, max(widened, row), row + 2, columns)
        widened = row + 2
        for frame in range(3):
            mix(across, wide, 2 * frame, row, shares[y], float(factor))
            mix(down, wide, 2 * frame + 1, row, shares[y], float(factor))
            locate(corners, across, down, y, height, 0)
            luma, line = lumas[frame].ravel(), warped[frame, y]
            for x in range(width):
                top = np.uint64(corners[x])
                bottom = top + pitch
                upper = luma[top] + across[x] * (luma[top + one] - luma[top])
                lower = luma[bottom] + across[x] * (luma[bottom + one] - luma[bottom])
                line[x + 1] = upper + down[x] * (lower - upper)
            line[0], line[-1] = line[1], line[-2]
    return warped


@kernel
def _products(warped: Floats, factor: int, s: float) -> Floats:
    """The mean in each cell of the products to be summed, then of the two differences."""
    before, after, earlier = warped[0], warped[1], warped[2]
    height, width = before.shape[0], before.shape[1] - 2
    cells = np.empty((_PRODUCTS + 2, height // factor, width // factor), float32)
    terms = np.ones((5, factor, width), float32)
    dx, dy, change, curve = terms[0], terms[1], terms[2], terms[3]
    pairs = (0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2), (0, 3), (1, 3), (3, 3), (2, 4), (3, 4)
    line = np.empty(width, float32)
    for cell_row in range(height // factor):
        for k in range(factor):
            y = cell_row * factor + k
            up, low = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                dx[k, x] = (
                    before[y, x + 2] + after[y, x + 2] - before[y, x] - after[y, x]
                ) * float32(0.25)
            for x in range(width):
                rise = before[low, x + 1] + after[low, x + 1] - before[up, x + 1] - after[up, x + 1]
                dy[k, x] = rise * float32(0.25)
            for x in range(width):
                change[k, x], curve[k, x] = formulas.luma_differences(
                    before[y, x + 1], after[y, x + 1], earlier[y, x + 1], float32(s)
                )
        for index in range(len(pairs)):
            first, second = terms[pairs[index][0]], terms[pairs[index][1]]
            means = cells[index, cell_row]
            if factor == 1:
                for x in range(width):
                    means[x] = first[0, x] * second[0, x]
                continue
            for x in range(width):
                line[x] = first[0, x] * second[0, x] + first[1, x] * second[1, x]
            for x in range(len(means)):
                means[x] = (line[2 * x] + line[2 * x + 1]) * float32(0.25)
    return cells


@kernel
def _solve(cells: Floats, factor: int) -> tuple[Floats, Floats]:
    _, height, width = cells.shape
    reach = 1 if factor > 1 else 2
    share = float32(1 / (2 * reach + 1) ** 2)
    cues, energies = np.empty((9, height, width), float32), np.empty((3, height, width), float32)
    sums, column = np.empty((_PRODUCTS, width), float32), np.zeros(width + 2 * reach, float32)
    inner = column[reach:-reach]
    for y in range(height):
        for index in range(_PRODUCTS):
            total = sums[index]
            inner[:], total[:] = 0, 0
            for row in range(max(y - reach, 0), min(y + reach + 1, height)):
                _add(inner, cells[index, row], share)
            for shift in range(2 * reach + 1):
                _add(total, column[shift:], float32(1))
        xx, xy, yy = sums[0], sums[1], sums[2]
        for k in range(2):
            across, down, mismatch = sums[3 + 3 * k], sums[4 + 3 * k], sums[5 + 3 * k]
            step_x, step_y = cues[2 * k, y], cues[2 * k + 1, y]
            for x in range(width):
                step = formulas.solve(xx[x], xy[x], yy[x], across[x], down[x], mismatch[x])
                step_x[x], step_y[x] = step[0] / factor, step[1] / factor
            for x in range(width):
                energies[1 + k, y, x] = mismatch[x]
                cues[7 + k, y, x] = formulas.DIFFERENCE_GAIN * cells[_PRODUCTS + k, y, x]
        for x in range(width):
            energies[0, y, x] = xx[x] + yy[x]
    return cues, energies


@kernel
def _add(total: Floats, values: Floats, gain: float32) -> None:
    for x in range(len(total)):
        total[x] += gain * values[x]
