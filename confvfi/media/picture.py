"""The picture type that every part of the product passes around."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.unsignedinteger[Any]]


class Format(NamedTuple):
    """A picture's size, chroma subsampling and bit depth. Shapes are (rows, columns)."""

    luma: tuple[int, ...]
    chroma: tuple[int, ...]
    depth: int = 8

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return self.luma, self.chroma, self.chroma

    @property
    def dtype(self) -> np.dtype[np.uint8 | np.uint16]:
        return np.dtype(np.uint8 if self.depth == 8 else np.uint16)

    @property
    def nbytes(self) -> int:
        return sum(map(math.prod, self.shapes)) * self.dtype.itemsize


@dataclass(frozen=True, eq=False)
class Picture:
    """Planar YUV of any size and chroma subsampling. Nobody writes to the planes.

    Samples are uint8 at a depth of 8 and uint16 above it. Rows may be padded.
    """

    y: Plane
    u: Plane
    v: Plane
    depth: int = 8

    @property
    def planes(self) -> tuple[Plane, Plane, Plane]:
        return self.y, self.u, self.v

    @property
    def format(self) -> Format:
        return Format(self.y.shape, self.u.shape, self.depth)

    @property
    def width(self) -> int:
        return int(self.y.shape[1])

    @property
    def height(self) -> int:
        return int(self.y.shape[0])

    @property
    def peak(self) -> int:
        return (1 << self.depth) - 1

    def same_format(self, other: "Picture") -> bool:
        return self.format == other.format

    def same_samples(self, other: "Picture") -> bool:
        # A few rows settle nearly every case.
        return self.same_format(other) and all(
            np.array_equal(own[::step], theirs[::step])
            for step in (32, 1)
            for own, theirs in zip(self.planes, other.planes, strict=True)
        )
