"""Keeps a caption or a mark that comes and goes from passing for motion that stops and starts."""

import cv2
import numpy as np

from confvfi.analysis.cuts import aligned
from confvfi.analysis.freeze_odds import FrameDelta, FreezeCandidate
from confvfi.analysis.masks import above, grow
from confvfi.media.regions import Mask

_STRONG, _FAINT, _FAINT_IF_HABITUAL = 1 / 3, 1 / 5, 1 / 9  # shares of a step's peak
_MIN_PEAK = 1.5  # in 8-bit levels
_GOES_ON = 4  # times the energy of a quiet step
_FEW = 10  # patches
_WINDOW, _UNEXPLAINED = 48, 0.5


def without_stamps(candidate: FreezeCandidate, *, habitual: bool) -> FreezeCandidate:
    """The same steps, with no change where something was stamped on the picture at the jump."""
    faint = _FAINT_IF_HABITUAL if habitual else _FAINT
    while candidate.jump.peak > _MIN_PEAK and (stamp := _stamp(candidate, faint)) is not None:
        number, before, quiet, jump, after = candidate
        before, jump, after, *quiet = (s.without(stamp) for s in (before, jump, after, *quiet))
        candidate = FreezeCandidate(number, before, quiet, jump, after)
    return candidate


def _stamp(candidate: FreezeCandidate, faint: float) -> Mask | None:
    """Around motion, weaker changes trail off. A stamp has none, and no flow explains it."""
    jump = candidate.jump
    strong = grow(above(jump.energy, (_STRONG * jump.peak) ** 2), 5, 5)
    excess = jump.energy - 2 * np.max([step.energy for step in candidate.quiet], axis=0)
    rest = np.sort(excess[strong == 0])[-_FEW:]
    if not rest.size or rest.mean() > (faint * jump.peak) ** 2:
        return None
    return None if _goes_on(candidate, strong) or _is_motion(candidate.quiet[-1], jump) else strong


def _goes_on(candidate: FreezeCandidate, place: Mask) -> bool:
    """Whether the place changes before the stop and after the jump too, but by less."""
    steps = (*candidate.quiet, candidate.before, candidate.jump, candidate.after)
    *quiet, before, jump, after = (np.vdot(step.energy, place) for step in steps)
    return all(_GOES_ON * max(quiet) + jump / 100 < own < 0.8 * jump for own in (before, after))


def _is_motion(last: FrameDelta, jump: FrameDelta) -> bool:
    """Whether flow explains the busiest place."""
    column, row = cv2.minMaxLoc(jump.energy)[3]
    scale = len(jump.frame.thumbnail) / len(jump.energy)
    centre = (column + 0.5) * scale, (row + 0.5) * scale
    first, second = (
        cv2.getRectSubPix(step.frame.thumbnail, (_WINDOW, _WINDOW), centre) for step in (last, jump)
    )
    left = max(cv2.norm(first, aligned(second, first)), cv2.norm(second, aligned(first, second)))
    return left < _UNEXPLAINED * cv2.norm(first, second)
