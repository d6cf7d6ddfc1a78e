"""Weighs whether a stop in the motion was a freeze.

No single pair of frames shows it: an encoder changes a repeat as much as a calm scene changes
by itself. What shows it is motion that stops dead and then goes on from further ahead.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from confvfi.analysis.cuts import Patches, patch_change
from confvfi.analysis.frame import Frame
from confvfi.media.regions import Mask

# In 8-bit levels, like every peak. An encoder alone makes a calm scene stick and slip by less.
_MIN_NOISE, _MIN_FIRST_JUMP = 0.5, 6.0
_PLAINLY_LARGER = 2.5
_SAME_STRIDE = 1.15
# In frames.
_MEMORY, _BEAT_MEMORY, _SLOWEST_BEAT = 45, 30, 6


@dataclass(frozen=True, eq=False)
class FrameDelta:
    """A frame, and how it differs from the one before it."""

    frame: Frame
    ticks: int
    energy: Patches
    peak: float  # in the busiest patch, so that a blink counts
    stride: float  # over the whole picture

    @classmethod
    def between(cls, last: Frame, frame: Frame) -> "FrameDelta":
        energy = np.square(patch_change(last.thumbnail, frame.thumbnail))
        return cls.of(frame, frame.time - last.time, energy)

    @classmethod
    def of(cls, frame: Frame, ticks: int, energy: Patches) -> "FrameDelta":
        return cls(
            frame, ticks, energy, sqrt(energy.max()), sqrt(energy.sum() / energy.size) + 0.01
        )

    def without(self, mask: Mask) -> "FrameDelta":
        return self.of(self.frame, self.ticks, self.energy * (1 - mask))


class FreezeCandidate(NamedTuple):
    """Steps in a row: the last one that moved, the quiet ones, the jump and what followed it."""

    number: int  # of the frame that may have been repeated
    before: FrameDelta
    quiet: Sequence[FrameDelta]
    jump: FrameDelta
    after: FrameDelta


class RepeatHistory:
    """The last few freezes. A sender that repeats frames keeps on doing so, often to a beat."""

    def __init__(self) -> None:
        self._freezes: deque[tuple[int, int]] = deque(maxlen=4)  # frame number, repeats

    def add(self, number: int, repeats: int) -> None:
        self._freezes.append((number, repeats))

    def count(self, number: int) -> int:
        return sum(number - start <= _MEMORY for start, _ in self._freezes)

    def expects(self, number: int, repeats: int) -> bool:
        if len(self._freezes) < 3 or number - self._freezes[-1][0] > _BEAT_MEMORY:
            return False
        beat = min(later[0] - earlier[0] for earlier, later in pairwise(self._freezes))
        return beat <= _SLOWEST_BEAT and all(
            (number - start) % beat == 0 and count == repeats for start, count in self._freezes
        )


def freeze_odds(candidate: FreezeCandidate, history: RepeatHistory) -> float:
    """Above zero for a freeze.

    The weights are a logistic fit to training footage with repeats put in, after H.264 and VP8
    encoders. In it a dropped real frame cost twelve times as much as a missed repeat.
    """
    number, before, quiet, jump, after = candidate
    repeats, habitual = len(quiet), history.count(number) > 0
    if jump.peak < _MIN_FIRST_JUMP and not habitual:
        return -inf
    if not before.ticks:  # with no past, only a second stop tells a freeze from a still start
        if after.peak * _PLAINLY_LARGER > jump.peak:
            return -inf
        before = jump
    elif repeats > 1 and not habitual and _only_paused(before, jump, after):
        return -inf
    noise = max(_MIN_NOISE, *(step.peak for step in quiet))
    odds = (
        -5.1
        # The motion stopped dead,
        + 3.1 * _log(min(before.peak, jump.peak) / noise, 0.5, 25)
        + 0.4 * _log(stillness(quiet, jump), 1, 25)
        + 0.9 * _log(stillness(quiet, before), 1, 25)
        - 1.2 * _log(before.peak, 1, 32)
        # came back at once instead of gathering speed,
        + 1.9 * _log(jump.stride / after.stride, 0.5, 5)
        # and has done so before.
        + 1.6 * habitual
        + 3.9 * history.expects(number, repeats)
    )
    if not habitual:  # a short freeze on its own is hardly seen, so it is not worth a risk
        odds -= {1: 2.2, 2: 1.0}.get(repeats, 0)
    if repeats == 1:
        return odds
    skipped = 1.7 * _log(jump.stride / before.stride, 0.5, 4) + 0.6 * _log(jump.peak, 1, 128)
    return odds + skipped - 2.3 * log(repeats) - 1.3


def _only_paused(*steps: FrameDelta) -> bool:
    """Motion that skipped nothing goes on with strides like its last one."""
    strides = [step.stride for step in steps]
    return max(strides) < _SAME_STRIDE * min(strides)


def stillness(quiet: Sequence[FrameDelta], moving: FrameDelta) -> float:
    """How many times smaller the quiet steps are than a moving one, in the places that it moves."""
    own = float(np.vdot(moving.energy, moving.energy))
    shared = max(float(np.vdot(moving.energy, step.energy)) for step in quiet)
    floor = 0.1 * sqrt(own) + 1e-6
    return sqrt((own + floor) / (shared + floor))


def _log(ratio: float, least: float, most: float) -> float:
    """Bounded, so that no single sign decides."""
    return log(min(most, max(least, ratio)))
