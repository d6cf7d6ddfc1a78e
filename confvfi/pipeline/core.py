"""The live pipeline, from decoded frames to paced ones. Pure: it is handed the time.

Its driver pushes frames and hands in rendered pictures. After each of those, and at
`next_deadline`, it calls `poll` and carries out what that returns.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

from confvfi.pipeline.controls import Controls, Mode, Screen
from confvfi.pipeline.jobs import RenderJob, RenderJobs
from confvfi.timeline import Fill, Pacer, Reason, Slot, Timeline
from confvfi.timeline.slots import H

_DISABLED_MODES = {Reason.OFF: Mode.OFF, Reason.SCREEN: Mode.SCREEN}
_In = TypeVar("_In", contravariant=True)


class Analyser(Protocol[_In]):
    """What the pipeline asks about the pictures themselves."""

    sees_screen: bool

    def inspect(self, frame: _In, timestamp: int, now: int) -> tuple[bool, Reason | None]:
        """Whether the frame is a sender's repeat, and the discontinuity before it, if any."""


class Output(NamedTuple, Generic[H]):
    """What is due: jobs to give a worker, and slots with their pictures (none for a `Hold`)."""

    jobs: list[RenderJob[H]]
    slots: list[tuple[Slot[H], H | None]]


class Pipeline(Generic[H]):
    """One live stream's analysis, timeline, render jobs and pacer."""

    def __init__(self, controls: Controls, analyser: Callable[[Screen], Analyser[H]]) -> None:
        self.controls = controls
        self.timeline: Timeline[H] = Timeline(controls.fps, controls.budget_ms)
        self._make_analyser = analyser
        self._analyser: Analyser[H] | None = None
        self._pacer: Pacer[H] = Pacer()
        self._jobs = RenderJobs(self.timeline, self._pacer)
        self._suspended: Reason | None = None
        self._finished = False
        self._update_disabled()

    @property
    def mode(self) -> Mode:
        if reason := self.timeline.disabled:
            return _DISABLED_MODES.get(reason, Mode.FORWARDING)
        return Mode.FORWARDING if self.timeline.direct else Mode.FILLING

    @property
    def next_deadline(self) -> int | None:
        """When to `poll` next, unless a frame or a result comes first."""
        deadlines = [self._pacer.next_deadline]
        if not self._finished:
            deadlines += [self.timeline.next_deadline, self._jobs.speculate_at]
        return min((time for time in deadlines if time is not None), default=None)

    def configure(self, controls: Controls) -> None:
        if controls.screen != self.controls.screen:
            self._analyser = None
        self.controls = controls
        self.reserve(0)
        self._update_disabled()

    def reserve(self, ms: float) -> None:
        """Leave this much of the budget, and a third at most, to a busy host's own lag."""
        budget_ms = self.controls.budget_ms
        self.timeline.configure(self.controls.fps, budget_ms - min(ms, budget_ms / 3))

    def suspend(self, reason: Reason | None) -> None:
        """Stop filling for a reason of the owner's, or with None allow it again."""
        self._suspended = reason
        self._update_disabled()

    def push(self, frame: H, timestamp: int, now: int, *, after_loss: bool = False) -> bool:
        """Take a real frame. Returns False for a sender's repeat, which is left out."""
        repeat, discontinuity = False, None
        if not self._why_not_analysed():
            self._analyser = self._analyser or self._make_analyser(self.controls.screen)
            repeat, discontinuity = self._analyser.inspect(frame, timestamp, now)
            self._update_disabled()
        if after_loss:
            discontinuity = Reason.LOST
        elif repeat:
            return False
        self._queue(self.timeline.push(frame, timestamp, now, discontinuity=discontinuity), now)
        self._jobs.plan_speculation()
        return True

    def complete(self, job: RenderJob[H], result: H | Reason, now: int, expected: int = 0) -> None:
        """Hand in a job's picture, or why there is none, and the ticks that one usually takes."""
        self._jobs.complete(job, result, now, expected)

    def finish(self) -> None:
        """No more frames will come. Those held back still leave, and then there is no deadline."""
        self._finished = True

    def poll(self, now: int) -> Output[H]:
        if not self._finished:
            self._jobs.speculate(now)
            self._queue(self.timeline.advance(now), now)
        return Output(self._jobs.take_new(), self._pacer.release(now))

    def _queue(self, slots: list[Slot[H]], now: int) -> None:
        for slot in slots:
            self._pacer.add(slot)
        self._jobs.add([slot for slot in slots if isinstance(slot, Fill)], now)

    def _why_not_analysed(self) -> Reason | None:
        if not self.controls.enabled:
            return Reason.OFF
        return Reason.SCREEN if self.controls.screen is Screen.ALWAYS else self._suspended

    def _update_disabled(self) -> None:
        if reason := self._why_not_analysed():
            self._analyser = None  # what it knows goes stale
        elif self._analyser and self._analyser.sees_screen:
            reason = Reason.SCREEN
        self.timeline.disabled = reason
