"""`models.trajectory.match` fused for a CPU."""

from typing import NamedTuple

import numpy as np

from confvfi.inference.cpu.jit import helper, kernel
from confvfi.inference.cpu.lanes import LANES, Lanes, lanes, load, ramp, store, take
from confvfi.inference.cpu.sampling import (
    MARGIN,
    GridPosition,
    allocate,
    at,
    enlarged,
    linear,
    spot_on,
)
from confvfi.inference.fields import Floats
from confvfi.models import formulas

_PRODUCTS = 9


class CpuMatch(NamedTuple):
    cues: Floats  # the first four are the steps
    energies: Floats  # contrast, and the two mismatches


def match(lumas: tuple[Floats, ...], path: Floats, t: float, s: float) -> CpuMatch:
    """One Lucas-Kanade step. `lumas` are bordered, and as fine as `path` or twice as fine."""
    _, height, width = path.shape
    factor = (lumas[0].shape[2] - 2 * MARGIN) // width
    reach = 1 if factor > 1 else 2
    warped = allocate(3, height * factor, width * factor + 2)
    cells = allocate(_PRODUCTS + 2, height + 2 * reach, width + 2 * reach)
    cues, energies = allocate(9, height, width), allocate(3, height, width)
    _warp(warped, lumas, path, factor, t, s)
    _products(cells, warped, factor, reach, s)
    _solve(cues, energies, cells, factor, reach)
    cues[4:7] = formulas.level_cue(np.log(energies + formulas.ENERGY_FLOOR))
    return CpuMatch(cues, energies)


@kernel
def _warp(
    warped: Floats, lumas: tuple[Floats, ...], path: Floats, factor: int, t: float, s: float
) -> None:
    """Warp the three lumas, with one repeated column on each side."""
    height, width = warped.shape[1], warped.shape[2] - 2
    for y in range(height):
        for x in range(0, width, LANES):
            spot = spot_on(path, y, x, factor, factor)
            across, down = _offsets(path, 0, spot, t, s), _offsets(path, 1, spot, t, s)
            for frame in range(3):
                luma = linear(lumas[frame], y, x, down[frame] * factor, across[frame] * factor)
                store(warped, at(warped, frame, y, x + 1), luma, width - x)
        for frame in range(3):
            warped[frame, y, 0], warped[frame, y, -1] = warped[frame, y, 1], warped[frame, y, -2]


@helper
def _offsets(path: Floats, axis: int, spot: GridPosition, t: float, s: float) -> tuple[Lanes, ...]:
    velocity, curvature = enlarged(path, axis, spot), enlarged(path, 2 + axis, spot)
    return formulas.path_offsets(velocity, curvature, enlarged(path, 4 + axis, spot), t, s)


@kernel
def _products(cells: Floats, warped: Floats, factor: int, reach: int, s: float) -> None:
    """The mean in each cell of the products to be summed, then of the two differences."""
    height, width = cells.shape[1] - 2 * reach, cells.shape[2] - 2 * reach
    cells[:, :reach] = cells[:, -reach:] = cells[:, :, :reach] = cells[:, :, -reach:] = 0
    even = 2 * ramp(0)
    for y in range(height):
        for x in range(0, width, LANES // factor):
            upper = _terms(warped, y * factor, x * factor, s)
            lower = _terms(warped, y * factor + 1, x * factor, s) if factor > 1 else upper
            for term in range(_PRODUCTS + 2):
                mean = upper[term]
                if factor > 1:
                    mean += lower[term]
                    mean = (take(mean, even) + take(mean, even + 1)) / 4
                store(cells, at(cells, term, y + reach, x + reach), mean, width - x)


@helper
def _terms(warped: Floats, y: int, x: int, s: float) -> tuple[Lanes, ...]:
    above, below = max(y - 1, 0), min(y + 1, warped.shape[1] - 1)
    dx = (_both(warped, y, x + 2) - _both(warped, y, x)) / 4
    dy = (_both(warped, below, x + 1) - _both(warped, above, x + 1)) / 4
    before, after = load(warped, at(warped, 0, y, x + 1)), load(warped, at(warped, 1, y, x + 1))
    change, curve = formulas.luma_differences(
        before, after, load(warped, at(warped, 2, y, x + 1)), s
    )
    return formulas.match_terms(dx, dy, change, curve)


@helper
def _both(warped: Floats, y: int, x: int) -> Lanes:
    return load(warped, at(warped, 0, y, x)) + load(warped, at(warped, 1, y, x))


@kernel
def _solve(cues: Floats, energies: Floats, cells: Floats, factor: int, reach: int) -> None:
    _, height, width = cues.shape
    for y in range(height):
        for x in range(0, width, LANES):
            left = width - x
            xx, xy, yy = _window_means(cells, 0, y, x, reach)
            store(energies, at(energies, 0, y, x), xx + yy, left)
            for k in range(2):
                across, down, mismatch = _window_means(cells, 3 + 3 * k, y, x, reach)
                step = formulas.solve(xx, xy, yy, across, down, mismatch)
                difference = load(cells, at(cells, _PRODUCTS + k, y + reach, x + reach))
                store(cues, at(cues, 2 * k, y, x), step[0] / factor, left)
                store(cues, at(cues, 2 * k + 1, y, x), step[1] / factor, left)
                store(cues, at(cues, 7 + k, y, x), formulas.DIFFERENCE_GAIN * difference, left)
                store(energies, at(energies, 1 + k, y, x), mismatch, left)


@helper
def _window_means(cells: Floats, first: int, y: int, x: int, reach: int) -> tuple[Lanes, ...]:
    """The local means of three terms."""
    side = 2 * reach + 1
    a = b = c = lanes(0)
    for row in range(y, y + side):
        for column in range(x, x + side):
            a += load(cells, at(cells, first, row, column))
            b += load(cells, at(cells, first + 1, row, column))
            c += load(cells, at(cells, first + 2, row, column))
    return a / side**2, b / side**2, c / side**2
