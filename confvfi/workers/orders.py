"""What a worker is told to do, one order at a time. Pictures go through the mailbox.

The answer to an order is the seconds it took, or the text of its error.
"""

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
    """Prepare the mailbox's picture as the anchor `incoming`, render, or both in one trip."""

    model: str
    layout: Layout
    incoming: int | None
    render: Render | None = None
    forget: Sequence[int] = ()


class Forget(NamedTuple):
    """Free the anchors of streams that have ended."""

    anchors: Sequence[int]


class Weigh(NamedTuple):
    """Answer with the bytes of GPU memory held."""


Order = WarmUp | Step | Forget | Weigh
