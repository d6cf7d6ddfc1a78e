"""A check that footage is smooth, since a repeated or missing true frame spoils every score."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import cv2

from confvfi.media.picture import Picture

_MIN_FPS = 20
_MAX_FAULT_SHARE = 0.1
_REPEAT_RATIO = 0.2  # of the motion on both sides
_LONGEST_REPEAT = 3


def choppiness(pictures: Sequence[Picture], seconds: Sequence[float]) -> str | None:
    """What is wrong with the footage, if anything."""
    steps = [later - earlier for earlier, later in pairwise(seconds)]
    allowed = _MAX_FAULT_SHARE * len(steps)
    if (usual := median(steps)) > 1 / _MIN_FPS:
        return f"it has only {1 / usual:.0f} frames a second"
    if (holes := sum(step > 1.75 * usual for step in steps)) > allowed:
        return f"frames are missing at {holes} places in {len(pictures)}"
    small = [cv2.resize(p.y, (64, 64), interpolation=cv2.INTER_AREA) for p in pictures]
    changes = [cv2.norm(before, after) for before, after in pairwise(small)]
    repeats = 0
    for index in range(1, len(changes) - 1):
        before = max(changes[max(index - _LONGEST_REPEAT, 0) : index])
        after = max(changes[index + 1 : index + 1 + _LONGEST_REPEAT])
        repeats += changes[index] < _REPEAT_RATIO * min(before, after)
    return f"{repeats} of {len(pictures)} frames are repeats" if repeats > allowed else None
