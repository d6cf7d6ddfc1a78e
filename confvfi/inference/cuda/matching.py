"""`models.trajectory.match` fused for a GPU."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from confvfi.inference.cuda.jit import (
    BLOCK,
    Block,
    blocks,
    clamp,
    formulas,
    kernel,
    locate,
    locate_enlarged,
    pixels,
    sample,
)
from confvfi.models.network import RelativeTimes

PADDED_CUES = tl.constexpr(16)  # tensor cores take channels in eights
_TERMS = tl.constexpr(11)


class CudaMatch(NamedTuple):
    exact: Tensor  # the four steps, contrast and mismatch
    cues: Tensor  # for the decoder, with channels last


def match(images: Sequence[Tensor], path: Tensor, timing: RelativeTimes) -> CudaMatch:
    height, width = path.shape[-2:]
    factor = images[0].shape[-1] // width
    warped = path.new_empty(3, height * factor, width * factor)
    cells, exact = path.new_empty(_TERMS.value, height, width), path.new_empty(6, height, width)
    cues = path.new_empty(1, height, width, PADDED_CUES.value, dtype=torch.half)
    grid = (blocks(height * width),)
    _warp[blocks(warped[0].numel()),](warped, tuple(images), path, *timing, height, width, factor)
    _products[grid](cells, warped, timing.earlier, height, width, factor)
    _solve[grid](exact, cues, cells, height, width, factor, 1 if factor > 1 else 2)
    return CudaMatch(exact, cues.permute(0, 3, 1, 2))


@kernel
def _warp(
    warped: Block,
    images: Block,
    path: Block,
    t: Block,
    s: Block,
    height: int,
    width: int,
    factor: tl.constexpr,
) -> None:
    index, y, x = pixels(height * factor, width * factor)
    spot, area = locate_enlarged(y, x, factor, factor, height, width), height * width
    across = _offsets(path, area, spot, t, s)
    down = _offsets(path + area, area, spot, t, s)
    for frame in tl.static_range(3):
        row, column = y + down[frame] * factor, x + across[frame] * factor
        luma = sample(images[frame], locate(row, column, height * factor, width * factor))
        tl.store(warped + frame * area * factor * factor + index, luma)


@kernel
def _offsets(path: Block, area: int, spot: Block, t: Block, s: Block) -> Block:
    velocity, curvature = sample(path, spot), sample(path + 2 * area, spot)
    bend = sample(path + 4 * area, spot)
    return formulas.path_offsets(velocity, curvature, bend, tl.load(t), tl.load(s))


@kernel
def _products(
    cells: Block, warped: Block, s: Block, height: int, width: int, factor: tl.constexpr
) -> None:
    """The mean in each cell of the nine products to be summed, then of the two differences."""
    index, row, column = pixels(height, width)
    rows, columns = height * factor, width * factor
    area = rows * columns
    part = tl.arange(0, factor * factor)[None, :]
    y, x = row[:, None] * factor + part // factor, column[:, None] * factor + part % factor
    left, right = clamp(x - 1, columns - 1), clamp(x + 1, columns - 1)
    above, below = clamp(y - 1, rows - 1), clamp(y + 1, rows - 1)
    dx = _slope(warped + y * columns + left, warped + y * columns + right, area)
    dy = _slope(warped + above * columns + x, warped + below * columns + x, area)
    here = warped + y * columns + x
    change, curve = formulas.luma_differences(
        tl.load(here), tl.load(here + area), tl.load(here + 2 * area), tl.load(s)
    )
    terms = formulas.match_terms(dx, dy, change, curve)
    for k in tl.static_range(_TERMS):
        tl.store(cells + k * height * width + index, tl.sum(terms[k], 1) / (factor * factor))


@kernel
def _slope(start: Block, end: Block, area: int) -> Block:
    return (tl.load(end) + tl.load(end + area) - tl.load(start) - tl.load(start + area)) / 4


@kernel
def _solve(
    exact: Block,
    cues: Block,
    cells: Block,
    height: int,
    width: int,
    factor: tl.constexpr,
    reach: tl.constexpr,
) -> None:
    index, y, x = pixels(height, width)
    area = height * width
    means: Block = ()
    for term in tl.static_range(9):
        means += (_window_mean(cells + term * area, y, x, height, width, reach),)
    steps = formulas.solve(means[0], means[1], means[2], means[3], means[4], means[5])
    steps += formulas.solve(means[0], means[1], means[2], means[6], means[7], means[8])
    energies = means[0] + means[2], means[5], means[8]
    cues += index * PADDED_CUES
    for k in tl.static_range(4):
        tl.store(exact + k * area + index, steps[k] / factor)
        tl.store(cues + k, steps[k] / factor)
    for k in tl.static_range(3):
        tl.store(cues + 4 + k, formulas.level_cue(tl.log(energies[k] + formulas.ENERGY_FLOOR)))
    for k in tl.static_range(2):
        tl.store(exact + (4 + k) * area + index, energies[k])
        tl.store(cues + 7 + k, tl.load(cells + (9 + k) * area + index) * formulas.DIFFERENCE_GAIN)
    for k in tl.static_range(9, PADDED_CUES):
        tl.store(cues + k, 0.0)


@kernel
def _window_mean(
    plane: Block, y: Block, x: Block, height: int, width: int, reach: tl.constexpr
) -> Block:
    total = tl.zeros([BLOCK], tl.float32)
    for down in tl.static_range(-reach, reach + 1):
        for across in tl.static_range(-reach, reach + 1):
            row, column = y + down, x + across
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            total += tl.load(plane + row * width + column, inside, 0.0)
    return total / ((2 * reach + 1) * (2 * reach + 1))
