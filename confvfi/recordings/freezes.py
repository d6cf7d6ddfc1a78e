"""Finds where a recorder repeated a frame because the next one had not arrived.

No single pair of frames shows it: an encoder changes a repeat as much as a calm scene changes
by itself. What shows it is motion that stops dead and then goes on from further ahead.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import cv2

from confvfi.media.changes import change
from confvfi.recordings.shots import Shot
from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.planner import MAX_GAP

# In 8-bit levels, as `change` measures them.
_MOST_ENCODER_CHANGE, _LEAST_ENCODER_CHANGE = 16.0, 0.5
# How many times larger the jump must be than any change during the freeze. Less proof is needed
# for several repeats than for one, and less again from a sender that keeps on repeating.
_JUMP_AFTER_ONE, _JUMP_AFTER_SEVERAL, _JUMP_BY_HABIT = 10.0, 6.0, 2.5
_HABIT_FREEZES, _HABIT_TICKS = 3, CLOCK_RATE
# Motion that only paused goes on with a step like its last one, not a longer one.
_SKIPPED_AHEAD = 1.15
_UNEVEN = 1.6


@dataclass(frozen=True)
class _Step:
    """A shot, and how it differs from the one before it."""

    shot: Shot
    ticks: int
    peak: float
    total: float


class _Window:
    """The coming steps, read only as far as they are looked at."""

    def __init__(self, steps: Iterator[_Step]) -> None:
        self._steps = steps
        self._read: list[_Step] = []
        self.ran_out = False

    def peek(self, index: int) -> _Step | None:
        self._read += islice(self._steps, max(0, index + 1 - len(self._read)))
        self.ran_out |= index >= len(self._read)
        return self._read[index] if index < len(self._read) else None

    def drop(self, count: int) -> None:
        del self._read[:count]


class _Judge:
    """Goes through the frames in order, and remembers the last few freezes."""

    def __init__(self, can_fill: Callable[[Shot, Shot], bool]) -> None:
        self._can_fill = can_fill
        self._recent: deque[int] = deque(maxlen=_HABIT_FREEZES)
        self._after_stillness = True

    def _move_on(self, anchor: _Step, count: int, window: _Window) -> None:
        if count:
            self._recent.append(anchor.shot.time)
        window.drop(1 + count)
        self._after_stillness = count > 0 or _is_still_beside(anchor, window.peek(0))

    def _is_habit(self, time: int) -> bool:
        return len(self._recent) == _HABIT_FREEZES and time - self._recent[0] <= _HABIT_TICKS

    def _count_repeats(self, anchor: _Step, window: _Window) -> int:
        count, noise, first = 0, _LEAST_ENCODER_CHANGE, window.peek(1)
        while first and noise <= _MOST_ENCODER_CHANGE and (step := window.peek(1 + count)):
            # A recorder that repeats frames keeps a steady rate, and leaves no holes.
            steady = first.ticks / _UNEVEN < step.ticks < first.ticks * _UNEVEN
            if not steady or step.shot.time - anchor.shot.time > MAX_GAP:
                break
            needed = noise * self._jump_needed(count, anchor.shot.time)
            if count and step.peak >= needed:
                if anchor.ticks:
                    was_moving = anchor.peak >= needed / 2
                else:  # with no past to go by, only a second freeze tells this from a still start
                    was_moving = _is_still_beside(window.peek(2 + count), step)
                skipped = self._after_stillness or step.total > _SKIPPED_AHEAD * anchor.total
                frozen = was_moving and skipped and self._can_fill(anchor.shot, step.shot)
                return count if frozen else 0
            count, noise = count + 1, max(noise, step.peak)
        return 0

    def _jump_needed(self, repeats: int, time: int) -> float:
        if self._is_habit(time):
            return _JUMP_BY_HABIT
        return _JUMP_AFTER_ONE if repeats == 1 else _JUMP_AFTER_SEVERAL


class FreezeFinder(_Judge):
    """For a recording, in which what follows a frame is known."""

    freezes = repeats = 0

    def without_repeats(self, shots: Iterable[Shot]) -> Iterator[Shot]:
        """Every shot but the repeats of a freeze that can be filled. Looks ahead by `MAX_GAP`."""
        window = _Window(_steps(shots))
        while anchor := window.peek(0):
            yield anchor.shot
            count = self._count_repeats(anchor, window)
            self.freezes += count > 0
            self.repeats += count
            self._move_on(anchor, count, window)


class RepeatFilter(_Judge):
    """For a live stream. Hindsight shows a sender's habit, and the habit shows the next repeat."""

    def __init__(self) -> None:
        super().__init__(lambda before, after: True)
        self._undecided: list[_Step] = []
        self._jump = 0.0  # that ended the last freeze
        self._allowed = self._dropped = 0  # repeats in a row

    def is_repeat(self, shot: Shot) -> bool:
        step = _step(self._undecided[-1].shot if self._undecided else shot, shot)
        self._undecided.append(step)
        self._look_back()
        still = step.peak <= min(_MOST_ENCODER_CHANGE, self._jump / _JUMP_BY_HABIT)
        self._dropped = self._dropped + 1 if still else 0
        return self._is_habit(shot.time) and 0 < self._dropped <= self._allowed

    def _look_back(self) -> None:
        while True:
            anchor, window = self._undecided[0], _Window(iter(self._undecided))
            count = self._count_repeats(anchor, window)
            if window.ran_out:
                return
            self._move_on(anchor, count, window)
            self._undecided = self._undecided[1 + count :]
            if count:
                self._jump, self._allowed = self._undecided[0].peak, count + 1


def _is_still_beside(step: _Step | None, jump: _Step | None) -> bool:
    return step is not None and jump is not None and step.peak * _JUMP_BY_HABIT <= jump.peak


def _steps(shots: Iterable[Shot]) -> Iterator[_Step]:
    last = None
    for shot in shots:
        yield _step(last or shot, shot)
        last = shot


def _step(last: Shot, shot: Shot) -> _Step:
    peak = change(last.sketch, shot.sketch, shot.picture.depth)
    return _Step(shot, shot.time - last.time, peak, cv2.norm(last.sketch, shot.sketch, cv2.NORM_L1))
