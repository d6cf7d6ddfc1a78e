"""A network's result as one array of maps, and the only statement of their order."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Fields(NamedTuple):
    """One `Synthesis` without its batch axis."""

    maps: Floats  # as `MapIndices` orders them
    cell: int  # how many luma samples a cell spans each way


class MapIndices(NamedTuple):
    """Where each kind of map begins. The x and y offsets of each tap in turn come first."""

    taps: int
    weights: int
    residual: int  # Y, U and V
    softness: int
    end: int


def map_indices(taps: int) -> MapIndices:
    return MapIndices(taps, 2 * taps, 3 * taps, 3 * taps + 3, 3 * taps + 4)


def indices_of(maps: Floats) -> MapIndices:
    none, one = map_indices(0).end, map_indices(1).end
    return map_indices((len(maps) - none) // (one - none))
