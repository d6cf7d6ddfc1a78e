"""What a worker is told to do, and what it answers. Pictures go through the mailbox."""

from collections.abc import Sequence
from typing import NamedTuple

from confvfi.workers.mailbox import Layout


class WarmUp(NamedTuple):
    """Load a model, pay the one-off cost of a format, and answer with the cost of a frame."""

    model: str
    layout: Layout


class Render(NamedTuple):
    """A frame to make from numbered anchors and to leave in the mailbox."""

    before: int
    after: int
    t: float
    earlier: tuple[int, float] | None


class Step(NamedTuple):
    """Prepare the picture at `offset` as the anchor `incoming`, render to there, or both."""

    model: str
    layout: Layout
    incoming: int | None
    render: Render | None = None
    forget: Sequence[int] = ()
    offset: int = 0


class Trip(NamedTuple):
    """Answer with the seconds that the steps took, and for each its `Failure` or None."""

    steps: Sequence[Step]


class Forget(NamedTuple):
    """Free the anchors of streams that have ended."""

    anchors: Sequence[int]


class Weigh(NamedTuple):
    """Answer with the bytes of GPU memory held."""


class Failure(NamedTuple):
    """The answer when something went wrong, but the process is sound."""

    cause: str


Order = WarmUp | Trip | Forget | Weigh
