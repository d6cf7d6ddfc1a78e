"""The interface of an engine: one back end that runs a model for the interpolator."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from confvfi.inference.fields import Fields
from confvfi.media.picture import Picture

PHASE_CHANNELS = 16  # a decoder's 15 outputs, and a spare: see `phases`


class EngineRequest(NamedTuple):
    """One frame to make: three results of `Engine.encode`, and the values of `RelativeTimes`."""

    before: Any
    after: Any
    earlier: Any
    t: float
    earlier_t: float


class Engine(Protocol):
    """A model on one back end. Several threads may call it."""

    def fork(self) -> "Engine":
        """The same model, with its own cache of what it compiles for each format."""

    def encode(self, picture: Picture) -> Any: ...

    def fields(self, request: EngineRequest) -> Fields: ...

    def begin(self, request: EngineRequest) -> Callable[[], Picture]:
        """A GPU works on the frame from now on; the result waits for it."""
