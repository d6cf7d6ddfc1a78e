"""Finds where a recorder repeated a frame because the next one had not arrived."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from confvfi.recordings.shots import Shot
from confvfi.recordings.stops import Habit, Step, Stop, freeze_odds, stillness
from confvfi.timeline.planner import MAX_GAP

_MOST_NOISE, _LEAST_JUMP = 32.0, 1.5  # in 8-bit levels
_STANDS_OUT = 1.15
_UNEVEN = 1.6
_NEAR_MISS = -1.0  # in odds
# Without the frame that follows, more proof is needed: this many freezes of late, and a step
# this many times smaller than the motion, at its peak and where it happened.
_LIVE_HABIT, _LIVE_PEAK_RATIO, _LIVE_STILLNESS = 3, 3, 4


class _Window:
    """The coming steps, read only as far as they are looked at."""

    def __init__(self, steps: Iterator[Step]) -> None:
        self._steps = steps
        self._read: list[Step] = []
        self.ran_out = False

    def peek(self, index: int) -> Step | None:
        if index >= len(self._read):
            self._read += islice(self._steps, index + 1 - len(self._read))
        self.ran_out |= index >= len(self._read)
        return self._read[index] if index < len(self._read) else None

    def drop(self, count: int) -> None:
        del self._read[:count]


class _Judge:
    """Goes through the frames in order."""

    def __init__(self) -> None:
        self._habit = Habit()
        self._number = 0

    def _likeliest(self, anchor: Step, window: _Window) -> Stop | None:
        """The stop of the window's first frame that is most like a freeze."""
        return max(self._stops(anchor, window), key=self._odds, default=None)

    def _odds(self, stop: Stop) -> float:
        return freeze_odds(stop, self._habit)

    def _move_on(self, stop: Stop | None, can_fill: Callable[[Shot, Shot], bool]) -> int:
        """Decides, and gives the number of repeats. A near miss keeps them, but starts a habit."""
        repeats = 0
        if stop:
            odds, least = self._odds(stop), 0 if self._habit.count(self._number) else _NEAR_MISS
            if odds > least and can_fill(stop.before.shot, stop.jump.shot):
                self._habit.add(self._number, len(stop.quiet))
                repeats = len(stop.quiet) if odds > 0 else 0
        self._number += 1 + repeats
        return repeats

    def _stops(self, anchor: Step, window: _Window) -> Iterator[Stop]:
        quiet: list[Step] = []
        noise, most = 0.0, min(_MOST_NOISE, anchor.peak + 0.5) if anchor.ticks else _MOST_NOISE
        while noise <= most and (step := window.peek(1 + len(quiet))):
            # A recorder that repeats frames keeps a steady rate, and leaves no holes.
            usual = quiet[0].ticks if quiet else step.ticks
            steady = usual / _UNEVEN < step.ticks < usual * _UNEVEN
            if not steady or step.shot.time - anchor.shot.time > MAX_GAP:
                return
            if quiet and step.peak > max(_LEAST_JUMP, _STANDS_OUT * noise):
                after = window.peek(2 + len(quiet)) or step
                yield Stop(self._number, anchor, tuple(quiet), step, after)
            quiet.append(step)
            noise = max(noise, step.peak)


class FreezeFinder(_Judge):
    """For a recording, in which what follows a frame is known."""

    def __init__(self, can_fill: Callable[[Shot, Shot], bool]) -> None:
        super().__init__()
        self._can_fill = can_fill
        self.freezes = self.repeats = 0

    def without_repeats(self, shots: Iterable[Shot]) -> Iterator[Shot]:
        """Every shot but the repeats of a freeze that can be filled. Looks ahead by `MAX_GAP`."""
        window = _Window(_steps(shots))
        while anchor := window.peek(0):
            yield anchor.shot
            count = self._move_on(self._likeliest(anchor, window), self._can_fill)
            self.freezes += count > 0
            self.repeats += count
            window.drop(1 + count)


class RepeatFilter(_Judge):
    """For a live stream. Hindsight shows a sender's habit, and the habit shows the next repeat."""

    def __init__(self) -> None:
        super().__init__()
        self._undecided: list[Step] = []
        self._moved: Step | None = None
        self._jump = 0.0  # that ended the last freeze
        self._allowed = self._dropped = 0  # repeats in a row

    def is_repeat(self, shot: Shot) -> bool:
        step = Step.between(self._undecided[-1].shot if self._undecided else shot, shot)
        self._undecided.append(step)
        self._look_back()
        if self._is_still(step):
            self._dropped += 1
        else:
            self._dropped, self._moved = 0, step
        habitual = self._habit.count(self._number + len(self._undecided)) >= _LIVE_HABIT
        return habitual and 0 < self._dropped <= self._allowed

    def _is_still(self, step: Step) -> bool:
        return (
            self._moved is not None
            and step.peak * _LIVE_PEAK_RATIO <= min(self._jump, self._moved.peak)
            and stillness([step], self._moved) >= _LIVE_STILLNESS
        )

    def _look_back(self) -> None:
        while True:
            window = _Window(iter(self._undecided))
            stop = self._likeliest(self._undecided[0], window)
            if window.ran_out:
                return
            count = self._move_on(stop, lambda before, after: True)
            self._undecided = self._undecided[1 + count :]
            if stop and count:
                self._jump, self._allowed = stop.jump.peak, count + 1


def _steps(shots: Iterable[Shot]) -> Iterator[Step]:
    last = None
    for shot in shots:
        yield Step.between(last or shot, shot)
        last = shot
