"""Finds where a recorder repeated a frame because the next one had not arrived."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from confvfi.analysis.frame import Frame
from confvfi.analysis.freeze_odds import (
    FrameDelta,
    FreezeCandidate,
    RepeatHistory,
    freeze_odds,
    stillness,
)
from confvfi.analysis.stamps import without_stamps
from confvfi.analysis.text import changed_text
from confvfi.timeline.planner import MAX_GAP

_MAX_NOISE, _MIN_JUMP = 32.0, 1.5  # in 8-bit levels
_STANDS_OUT = 1.15
_UNEVEN = 1.6
_NEAR_MISS = -1.0  # in odds
# Without the frame that follows, more proof is needed: this many freezes of late, and a step
# this many times smaller than the motion, at its peak and where it happened.
_LIVE_FREEZES, _LIVE_PEAK_RATIO, _LIVE_STILLNESS = 3, 3, 4


class _Window:
    """The coming steps, read only as far as they are looked at."""

    def __init__(self, steps: Iterator[FrameDelta]) -> None:
        self._steps = steps
        self._read: list[FrameDelta] = []
        self.ran_out = False

    def peek(self, index: int) -> FrameDelta | None:
        if index >= len(self._read):
            self._read += islice(self._steps, index + 1 - len(self._read))
        self.ran_out |= index >= len(self._read)
        return self._read[index] if index < len(self._read) else None

    def take(self, count: int) -> list[FrameDelta]:
        taken, self._read = self._read[:count], self._read[count:]
        return taken


class _Judge:
    """Goes through the frames in order."""

    def __init__(self) -> None:
        self._history = RepeatHistory()
        self._number = 0

    def _likeliest(self, anchor: FrameDelta, window: _Window) -> FreezeCandidate | None:
        """The candidate at the window's first frame that is most like a freeze."""
        return max(self._candidates(anchor, window), key=self._odds, default=None)

    def _odds(self, candidate: FreezeCandidate) -> float:
        return freeze_odds(candidate, self._history)

    def _move_on(
        self, candidate: FreezeCandidate | None, can_fill: Callable[[FreezeCandidate], bool]
    ) -> int:
        """Decides, and gives the number of repeats. A near miss keeps them, but is remembered."""
        repeats = 0
        if candidate:
            odds = self._odds(candidate)
            freezes = self._history.count(self._number)
            least = 0 if freezes else _NEAR_MISS
            if odds > least:
                odds = min(odds, self._odds(without_stamps(candidate, habitual=freezes > 1)))
            if odds > least and can_fill(candidate):
                self._history.add(self._number, len(candidate.quiet))
                repeats = len(candidate.quiet) if odds > 0 else 0
        self._number += 1 + repeats
        return repeats

    def _candidates(self, anchor: FrameDelta, window: _Window) -> Iterator[FreezeCandidate]:
        quiet: list[FrameDelta] = []
        noise, most = 0.0, min(_MAX_NOISE, anchor.peak + 0.5) if anchor.ticks else _MAX_NOISE
        while noise <= most and (step := window.peek(1 + len(quiet))):
            # A recorder that repeats frames keeps a steady rate, and leaves no holes.
            usual = quiet[0].ticks if quiet else step.ticks
            steady = usual / _UNEVEN < step.ticks < usual * _UNEVEN
            if not steady or step.frame.time - anchor.frame.time > MAX_GAP:
                return
            if quiet and step.peak > max(_MIN_JUMP, _STANDS_OUT * noise):
                after = window.peek(2 + len(quiet)) or step
                yield FreezeCandidate(self._number, anchor, tuple(quiet), step, after)
            quiet.append(step)
            noise = max(noise, step.peak)


class FreezeFinder(_Judge):
    """For a recording, in which what follows a frame is known."""

    def __init__(self, can_fill: Callable[[FreezeCandidate], bool]) -> None:
        super().__init__()
        self._can_fill = can_fill

    def freezes(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, list[Frame]]]:
        """Each frame but the repeats of a freeze that can be filled, with those just before it.

        It looks ahead by `MAX_GAP`.
        """
        window = _Window(_steps(frames))
        repeats: list[Frame] = []
        while anchor := window.peek(0):
            yield anchor.frame, repeats
            count = self._move_on(self._likeliest(anchor, window), self._can_fill)
            repeats = [step.frame for step in window.take(1 + count)[1:]]


class RepeatFilter(_Judge):
    """For a live stream. Hindsight shows a sender's habit, and the habit shows the next repeat."""

    def __init__(self) -> None:
        super().__init__()
        self._undecided: list[FrameDelta] = []
        self._moved: FrameDelta | None = None
        self._jump = 0.0  # that ended the last freeze
        self._allowed = self._dropped = 0  # repeats in a row

    def is_repeat(self, frame: Frame) -> bool:
        step = FrameDelta.between(self._undecided[-1].frame if self._undecided else frame, frame)
        self._undecided.append(step)
        self._look_back()
        if self._is_still(step):
            self._dropped += 1
        else:
            self._dropped, self._moved = 0, step
        habitual = self._history.count(self._number + len(self._undecided)) >= _LIVE_FREEZES
        return habitual and 0 < self._dropped <= self._allowed

    def _is_still(self, step: FrameDelta) -> bool:
        return (
            self._moved is not None
            and step.peak * _LIVE_PEAK_RATIO <= min(self._jump, self._moved.peak)
            and stillness([step], self._moved) >= _LIVE_STILLNESS
        )

    def _look_back(self) -> None:
        while True:
            window = _Window(iter(self._undecided))
            candidate = self._likeliest(self._undecided[0], window)
            if window.ran_out:
                return
            count = self._move_on(candidate, _keeps_its_text)
            self._undecided = self._undecided[1 + count :]
            if candidate and count:
                self._jump, self._allowed = candidate.jump.peak, count + 1


def _keeps_its_text(candidate: FreezeCandidate) -> bool:
    return changed_text(candidate.before.frame.page, candidate.jump.frame.page) is None


def _steps(frames: Iterable[Frame]) -> Iterator[FrameDelta]:
    last = None
    for frame in frames:
        yield FrameDelta.between(last or frame, frame)
        last = frame
