"""Names the way in which a live stream fell short."""

from enum import StrEnum

from confvfi.timeline.slots import Reason
from confvfi.timeline.ticks import TICKS_PER_MS

JITTER = 25 * TICKS_PER_MS  # a viewer's jitter buffer is left to hide this much lateness


class Gap(StrEnum):
    """The values are also metric labels."""

    LOW_RATE = "low_rate"  # regular, wide steps
    SKIPPED = "skipped"  # a wide step among normal ones
    LATE = "late"  # normal steps that arrived late
    LOST = "lost"  # nothing could be decoded until a key frame


def classify(
    step: int, waited: int, cadence: int, missing: int, discontinuity: Reason | None
) -> Gap | None:
    """`step` is the time between two frames by their timestamps, and `waited` by their arrival."""
    if discontinuity is Reason.LOST:
        return Gap.LOST
    if waited - step > JITTER:
        return Gap.LATE
    if not missing:
        return None
    return Gap.SKIPPED if step > 1.4 * cadence else Gap.LOW_RATE
