"""What the Triton kernels share. A kernel is compiled once, for every picture size."""

import inspect
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import triton
import triton.language as tl

from confvfi.models import formulas as plain_formulas

Block: TypeAlias = tl.tensor  # or a pointer, a number or a tuple of them
BLOCK = tl.constexpr(128)


def kernel(function: Callable[..., Any]) -> Any:
    """Arguments marked `int` are sizes, whose values must not each get a kernel of their own."""
    sizes = [name for name, kind in function.__annotations__.items() if kind is int]
    return triton.jit(function, do_not_specialize=sizes)


def blocks(count: int) -> int:
    return int(triton.cdiv(count, BLOCK.value))


def _compiled(module: ModuleType) -> Any:
    """A copy of the module whose functions and constants a kernel may use."""
    copy = ModuleType(module.__name__)
    vars(copy).update(tl=tl, Value=Block)
    for name, value in vars(module).items():
        if inspect.isfunction(value):
            setattr(copy, name, triton.jit(FunctionType(value.__code__, vars(copy))))
        elif isinstance(value, int | float):
            setattr(copy, name, tl.constexpr(value))
    return copy


formulas = _compiled(plain_formulas)


@kernel
def pixels(height: int, width: int) -> tuple[Block, Block, Block]:
    """This program's indices, rows and columns. The last pixel repeats, in place of a mask."""
    index = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), height * width - 1)
    return index, index // width, index % width


@kernel
def clamp(value: Block, highest: Block) -> Block:
    return tl.minimum(tl.maximum(value, 0), highest)  # in this order, NaN becomes 0


@kernel
def locate(y: Block, x: Block, height: int, width: int) -> Block:
    """The four samples around a position, repeating the border, and the shares between them."""
    y, x = clamp(y, height - 1), clamp(x, width - 1)
    top, left = y.to(tl.int32), x.to(tl.int32)
    return top * width + left, (left < width - 1) * 1, (top < height - 1) * width, x - left, y - top


@kernel
def locate_enlarged(
    y: Block, x: Block, rows: Block, columns: Block, height: int, width: int
) -> Block:
    """Where a pixel lies on a grid whose cells span `rows` by `columns` pixels."""
    return locate((y + 0.5) / rows - 0.5, (x + 0.5) / columns - 0.5, height, width)


@kernel
def sample(plane: Block, spot: Block, stride: tl.constexpr = 1) -> Block:
    corner, right, below, across, down = spot
    top, bottom = plane + corner * stride, plane + (corner + below) * stride
    a, b = tl.load(top).to(tl.float32), tl.load(top + right * stride).to(tl.float32)
    c, d = tl.load(bottom).to(tl.float32), tl.load(bottom + right * stride).to(tl.float32)
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)
