"""A file, unlike a call, also has the frame that follows a gap's last one."""

from collections.abc import Iterable, Iterator

from confvfi.analysis.frame import Frame
from confvfi.timeline import Fill, Real, Slot

Later = tuple[Frame, float] | None


def with_later(slots: Iterable[Slot[Frame]]) -> Iterator[tuple[Slot[Frame], Later]]:
    """Each slot with the next real frame of its gap's scene, and that frame's time (above 1)."""
    gap: Fill[Frame] | None = None
    waiting: list[Slot[Frame]] = []
    for slot in slots:
        newest = (
            slot.after if isinstance(slot, Fill) else slot.frame if isinstance(slot, Real) else None
        )
        if gap and newest is not gap.after:
            later = _later(gap, newest)
            yield from ((each, later) for each in waiting)
            gap, waiting = None, []
        if not gap and isinstance(slot, Fill):
            gap = slot
        if gap:
            waiting.append(slot)
        else:
            yield slot, None
    yield from ((each, None) for each in waiting)


def _later(gap: Fill[Frame], frame: Frame | None) -> Later:
    span = gap.after.time - gap.before.time
    if frame is None or span <= 0 or frame.scene != gap.after.scene:
        return None
    return frame, (frame.time - gap.before.time) / span
