"""The GPU's synthesis kernel: `models.planes.render`, from whole numbers to whole numbers."""

import torch
import triton.language as tl

from confvfi.inference.cuda.jit import (
    Block,
    blocks,
    clamp,
    formulas,
    kernel,
    locate_enlarged,
    pixels,
    sample,
)
from confvfi.models.planes import Planes
from confvfi.models.synthesis import Synthesis


def synthesise_picture(
    made: Planes, synthesis: Synthesis, before: Planes, after: Planes, cell: int, peak: int
) -> None:
    offsets, weights, residual = (field.contiguous() for field in synthesis[:3])
    taps, *grid = weights.shape[1:]
    softness = None if synthesis.softness is None else synthesis.softness.contiguous()
    parts = [(residual[:, :1], softness, (1, 1)), (residual[:, 1:], None, before.subsampling)]
    for target, *sources, (own, soft, (rows, columns)) in zip(
        made, before, after, parts, strict=True
    ):
        _, planes, height, width = target.shape
        sums = torch.empty_like(target, dtype=torch.float32)
        programs = blocks(height * width), planes
        sizes = height, width, *grid, cell / rows, cell / columns, peak
        _blend[programs](sums, tuple(sources), offsets, weights, own, *sizes, taps)
        _round[programs](target, sums, soft, *sizes)


@kernel
def _blend(
    sums: Block,
    sources: Block,
    offsets: Block,
    weights: Block,
    residual: Block,
    height: int,
    width: int,
    grid_height: int,
    grid_width: int,
    rows: Block,
    columns: Block,
    peak: int,
    taps: tl.constexpr,
) -> None:
    index, y, x = pixels(height, width)
    plane, area = tl.program_id(1), grid_height * grid_width
    spot = locate_enlarged(y, x, rows, columns, grid_height, grid_width)
    total = sample(residual + plane * area, spot) * peak
    for frame in tl.static_range(2):
        source = sources[frame] + plane * height * width
        for tap in range(frame * taps // 2, (frame + 1) * taps // 2):
            column = x + sample(offsets + 2 * tap * area, spot) * columns
            row = y + sample(offsets + (2 * tap + 1) * area, spot) * rows
            total += sample(weights + tap * area, spot) * _cubic(source, row, column, height, width)
    tl.store(sums + plane * height * width + index, total)


@kernel
def _cubic(plane: Block, y: Block, x: Block, height: int, width: int) -> Block:
    y, x = clamp(y + 2, height + 3), clamp(x + 2, width + 3)
    top, left = y.to(tl.int32), x.to(tl.int32)
    of_rows, of_columns = formulas.cubic_weights(y - top), formulas.cubic_weights(x - left)
    total = tl.zeros_like(x)
    for down in tl.static_range(4):
        line = plane + clamp(top + down - 3, height - 1) * width
        for across in tl.static_range(4):
            level = tl.load(line + clamp(left + across - 3, width - 1))
            total += of_rows[down] * of_columns[across] * level.to(tl.float32)
    return total


@kernel
def _round(
    made: Block,
    sums: Block,
    softness: Block,
    height: int,
    width: int,
    grid_height: int,
    grid_width: int,
    rows: Block,
    columns: Block,
    peak: int,
) -> None:
    index, y, x = pixels(height, width)
    index += tl.program_id(1) * height * width
    level = tl.load(sums + index)
    if softness is not None:
        blurred = tl.zeros_like(level)
        for down in tl.static_range(-1, 2):
            line = sums + clamp(y + down, height - 1) * width
            for across in tl.static_range(-1, 2):
                share = (2 - down * down) * (2 - across * across) / 16
                blurred += share * tl.load(line + clamp(x + across, width - 1))
        spot = locate_enlarged(y, x, rows, columns, grid_height, grid_width)
        level += sample(softness, spot) * (blurred - level)
    tl.store(made + index, (clamp(level, peak) + 0.5).to(tl.int32))
