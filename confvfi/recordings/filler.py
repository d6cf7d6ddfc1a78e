"""Turns real frames into one frame for each slot of a constant rate."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import repeat

from confvfi.analysis.changes import Change, ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.analysis.freeze_odds import FreezeCandidate
from confvfi.analysis.repeats import FreezeFinder
from confvfi.analysis.restoring import restore
from confvfi.inference.interpolator import Interpolator
from confvfi.media.picture import Picture
from confvfi.models.trust import PredictionTrust
from confvfi.recordings.lookahead import with_later
from confvfi.recordings.summary import Summary
from confvfi.timeline import (
    CLOCK_RATE,
    TICKS_PER_MS,
    Fill,
    Hold,
    Real,
    Reason,
    RecordedTimeline,
    Slot,
)
from confvfi.timeline.planner import PREDICT_MS

_MAX_LAG = 100 * TICKS_PER_MS


def spread_ties(frames: Iterable[Frame], interval: int) -> Iterator[Frame]:
    """Browsers give several frames one timestamp. Each gets a slot, by coming a little later."""
    stamped = placed = -_MAX_LAG
    for frame in frames:
        tied = 0 <= frame.time - stamped <= TICKS_PER_MS
        behind = placed > stamped
        stamped = frame.time
        if (tied or behind) and 0 < placed + interval - frame.time <= _MAX_LAG:
            frame.time = placed + interval
        placed = frame.time
        yield frame


def without_repeats(
    frames: Iterable[Frame], changes: ChangeDetector, summary: Summary
) -> Iterator[Frame]:
    """`changes` is the one that `plan` uses, and so has just seen each freeze's first frame."""

    def can_fill(freeze: FreezeCandidate) -> bool:
        return copy(changes)(freeze.before.frame, freeze.jump.frame).is_fillable

    for frame, repeats in FreezeFinder(can_fill).freezes(frames):
        summary.freezes += bool(repeats)
        summary.repeats_replaced += len(repeats)
        yield frame


def plan(
    frames: Iterable[Frame],
    fps: Fraction,
    budget_ms: float | None,
    changes: ChangeDetector,
) -> Iterator[Slot[Frame]]:
    """With a budget, the slots are those that a live call would get."""
    predict_ms = 0 if budget_ms is None else PREDICT_MS
    timeline = RecordedTimeline[Frame](fps, budget_ms, predict_ms=predict_ms)
    last: Frame | None = None
    unshown, step = None, round(CLOCK_RATE / fps)
    for frame in frames:
        discontinuity, frame.held = changes(last, frame) if last else Change()
        frame.scene = last.scene + bool(discontinuity) if last else 0
        slots = timeline.push(frame, frame.time, discontinuity=discontinuity)
        yield from _holding(unshown, slots)
        unshown = None if slots else frame
        if last and frame.time > last.time:
            step = frame.time - last.time
        last = frame
    if last:
        yield from _holding(unshown, timeline.finish(last.duration or min(step, CLOCK_RATE)))


def _holding(unshown: Frame | None, slots: list[Slot[Frame]]) -> list[Slot[Frame]]:
    """A hold shows the newest frame, even one that came too soon to get a slot of its own."""
    if not (unshown and slots and isinstance(hold := slots[0], Hold)):
        return slots
    real = Real(frame=unshown, index=hold.index, time=hold.time, due=hold.due)
    rest = [replace(hold, index=hold.index + 1, count=hold.count - 1)] if hold.count > 1 else []
    return [real, *rest, *slots[1:]]


def render(
    slots: Iterable[Slot[Frame]], model: Interpolator, summary: Summary, *, two_way: bool
) -> Iterator[Frame | Picture]:
    """A held frame is the same object again. Counts what it does in `summary`."""
    anchor = lru_cache(maxsize=6)(lambda frame: model.prepare(frame.picture))
    trust = PredictionTrust()
    in_gap = filling = False
    shown: Frame | Picture
    for slot, following in with_later(slots) if two_way else zip(slots, repeat(None)):
        missing = not isinstance(slot, Real) and getattr(slot, "reason", None) != Reason.END
        summary.gaps_found += missing and not in_gap
        summary.gaps_filled += isinstance(slot, Fill) and not filling
        in_gap, filling = missing, missing and (filling or isinstance(slot, Fill))
        if isinstance(slot, Real):
            summary.real += 1
            shown = slot.frame
            trust.note_real(shown.picture.y)
        elif isinstance(slot, Fill):
            summary.predicted += slot.predicted
            summary.interpolated += not slot.predicted
            earlier = slot.earlier and (anchor(slot.earlier[0]), slot.earlier[1])
            later = following and (anchor(following[0]), following[1])
            t = trust.shorten(slot.t)
            shown = model.render(anchor(slot.before), anchor(slot.after), t, earlier, later)
            trust.note_made(slot.after.picture.y, shown.y, slot.t)
            shown = restore(shown, slot.before.picture, slot.after.picture, slot.t, slot.after.held)
        else:
            summary.held[slot.reason] = summary.held.get(slot.reason, 0) + slot.count
        for _ in range(slot.count if isinstance(slot, Hold) else 1):
            yield shown
