"""What goes into a pipeline and comes out of it."""

from typing import Generic, NamedTuple, Protocol, TypeVar

from confvfi.pipeline.jobs import RenderJob
from confvfi.timeline import Reason, Slot
from confvfi.timeline.slots import H

_In = TypeVar("_In", contravariant=True)


class Analyser(Protocol[_In]):
    """What the pipeline asks about the pictures themselves."""

    sees_screen: bool

    def inspect(self, frame: _In, timestamp: int, now: int) -> tuple[bool, Reason | None]:
        """Whether the frame is a sender's repeat, and the discontinuity before it, if any."""


class Seen(NamedTuple, Generic[H]):
    """A real frame, with its RTP timestamp and when it arrived."""

    frame: H
    timestamp: int
    arrived: int


class Output(NamedTuple, Generic[H]):
    """What is due: jobs to give a worker, and slots with their pictures (none for a `Hold`)."""

    jobs: list[RenderJob[H]]
    slots: list[tuple[Slot[H], H | None]]
