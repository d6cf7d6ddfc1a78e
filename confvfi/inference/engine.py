"""What each way of running a model offers to the interpolator."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from confvfi.media.picture import Picture

Floats = NDArray[np.float32]
PHASE_CHANNELS = 16  # a decoder's 15 outputs, and a spare: see `phases`


class Fields(NamedTuple):
    """One `Synthesis` without its batch axis."""

    maps: Floats  # x and y of each tap, then the taps' weights, three residuals and softness
    cell: int  # how many luma samples a cell spans each way


class Request(NamedTuple):
    """Three results of `Engine.encode`, and the times as `Timing` has them."""

    before: Any
    after: Any
    earlier: Any
    t: float
    earlier_t: float


class Engine(Protocol):
    """Several threads may call one engine."""

    def fork(self) -> "Engine":
        """The same model, with its own cache of what it compiles for each format."""

    def encode(self, picture: Picture) -> Any: ...

    def fields(self, request: Request) -> Fields: ...

    def begin(self, request: Request) -> Callable[[], Picture]:
        """A GPU works on the frame from now on; the result waits for it."""
