"""The live pipeline, from decoded frames to paced ones. Pure: it is handed the time.

Its driver pushes frames and hands in rendered pictures. After each of those, and at
`next_deadline`, it calls `poll` and carries out what that returns.
"""

from collections.abc import Callable, Sequence
from typing import Generic

from confvfi.pipeline.controls import Controls, Mode, Screen
from confvfi.pipeline.jobs import RenderJob, RenderJobs
from confvfi.pipeline.pace import Pace
from confvfi.pipeline.ports import Analyser, Output, Seen
from confvfi.timeline import CLOCK_RATE, Fill, Pacer, Reason, Slot, Timeline
from confvfi.timeline.slots import H

_DISABLED_MODES = {Reason.OFF: Mode.OFF, Reason.SCREEN: Mode.SCREEN}
_ATTENTION = CLOCK_RATE  # after an overdue frame, since another is likely


class Pipeline(Generic[H]):
    """One live stream's analysis, timeline, render jobs and pacer."""

    def __init__(self, controls: Controls, analyser: Callable[[Screen], Analyser[H]]) -> None:
        self.controls = controls
        self.timeline: Timeline[H] = Timeline(controls.fps, controls.budget_ms)
        self.next_deadline: int | None = None  # when to `poll`, unless a frame or result is first
        self.ready = True  # cleared while its owner could not hand in pictures at short notice
        self.pace = Pace()
        self._make_analyser = analyser
        self._analyser = analyser(controls.screen)
        self._pacer: Pacer[H] = Pacer()
        self._jobs = RenderJobs(self.timeline, self._pacer)
        self._suspended: Reason | None = None
        self._attentive_until = 0
        self._finished = False
        self._update_disabled()

    @property
    def mode(self) -> Mode:
        if reason := self.timeline.disabled:
            return _DISABLED_MODES.get(reason, Mode.FORWARDING)
        return Mode.FORWARDING if self.timeline.direct else Mode.FILLING

    @property
    def obstacle(self) -> Reason | None:
        """Why nothing is filled, whatever the pictures show."""
        return self._switched_off or self._suspended or self.pace.reason

    @property
    def fillable(self) -> bool:
        """Whether filling could help the stream, if its owner allowed it."""
        slow = self.pace.reason not in (None, Reason.WARMING_UP)
        return not (self._switched_off or slow or self._analyser.sees_screen)

    def wants_pictures(self, now: int) -> bool:
        """If it does not, frames may be pushed `stale`, and only their timing is watched."""
        if self.obstacle:
            return not self.timeline.direct
        return now < self._attentive_until or not self.timeline.calm

    def attend(self, until: int) -> None:
        self._attentive_until = max(self._attentive_until, until)

    def configure(self, controls: Controls) -> None:
        if controls.screen != self.controls.screen:
            self._analyser = self._make_analyser(controls.screen)
        if controls != self.controls:
            self.pace.try_again()
        self.controls = controls
        self.reserve(0)
        self._update_disabled()

    def reserve(self, ms: float) -> None:
        """Leave this much of the budget, and a third at most, to a busy host's own lag."""
        budget_ms = self.controls.budget_ms
        self.timeline.configure(self.controls.fps, budget_ms, min(ms, budget_ms / 3))

    def suspend(self, reason: Reason | None) -> None:
        """Stop filling for a reason of the owner's, or with None allow it again."""
        self._suspended = reason
        self._update_disabled()

    def note_model(self, unfit: Reason | None) -> None:
        """An unfit model is not started on. One that is at work is judged by its pictures."""
        if self.timeline.direct or self.pace.unfit_model:
            self.pace.unfit_model = unfit

    def push(
        self, seen: Seen[H], now: int, *, after_loss: bool = False, stale: bool = False
    ) -> bool:
        """Take a real frame. Returns False for a sender's repeat, which is left out."""
        self._wake(now)
        self.pace.advance(now)
        timeline, repeat, discontinuity = self.timeline, False, None
        if not (stale or self.obstacle):
            repeat, discontinuity = self._analyser.inspect(*seen)
        self._update_disabled()
        if after_loss:
            discontinuity = Reason.LOST
        elif repeat:
            self.attend(now + _ATTENTION)
            return False
        if not timeline.direct if stale else timeline.blind:  # nothing is made from a stand-in
            discontinuity = discontinuity or timeline.disabled or Reason.WARMING_UP
        slots = timeline.push(
            seen.frame, seen.timestamp, now, arrived=seen.arrived, discontinuity=discontinuity
        )
        timeline.blind = stale
        self._queue(slots, now)
        self._jobs.plan_speculation()
        return True

    def glance(self, seen: Seen[H]) -> None:
        """Look at a frame that was pushed stale, to learn whether it is a screen share."""
        if not self._switched_off:
            self._analyser.inspect(*seen)
            self._update_disabled()

    def recall(self, frames: Sequence[Seen[H]]) -> None:
        """Hand in the pictures of the newest frames, which were pushed stale."""
        if frames:
            breaks = [n for n, seen in enumerate(frames) if self._analyser.inspect(*seen)[1]]
            self.timeline.recall([seen.frame for seen in frames][max(breaks, default=0) :])
            self._update_disabled()
            self._jobs.plan_speculation()

    def complete(self, job: RenderJob[H], result: H | Reason, now: int, expected: int = 0) -> None:
        """Hand in a job's picture, or why there is none, and the ticks that one usually takes."""
        self._jobs.complete(job, result, now, expected)
        if job.slot:
            self.pace.note_job(result if isinstance(result, Reason) else None, now)

    def finish(self) -> None:
        """No more frames will come. Those held back still leave, and then there is no deadline."""
        self._finished = True
        self.next_deadline = self._pacer.next_deadline

    def poll(self, now: int) -> Output[H]:
        self._wake(now)
        timeline, deadlines = self.timeline, []
        if not self._finished:
            timeline.arrivals.advance(now)
            if timeline.arrivals.overdue:
                self.attend(now + _ATTENTION)
            self._jobs.speculate(now)
            self._queue(timeline.advance(now), now)
            deadlines = [timeline.next_deadline, timeline.arrivals.next_deadline]
            deadlines.append(self._jobs.speculate_at)
        output = Output(self._jobs.take_new(), self._pacer.release(now))
        times = [time for time in (*deadlines, self._pacer.next_deadline) if time is not None]
        self.next_deadline = max(now, min(times)) if times else None
        return output

    def _wake(self, now: int) -> None:
        if self.next_deadline is not None and self.next_deadline < now:
            self.timeline.arrivals.note_wake(self.next_deadline, now)
            self.next_deadline = now

    def _queue(self, slots: list[Slot[H]], now: int) -> None:
        for slot in slots:
            self._pacer.add(slot)
        self._jobs.add([slot for slot in slots if isinstance(slot, Fill)], now)

    @property
    def _switched_off(self) -> Reason | None:
        if not self.controls.enabled:
            return Reason.OFF
        return Reason.SCREEN if self.controls.screen is Screen.ALWAYS else None

    def _update_disabled(self) -> None:
        screen = Reason.SCREEN if self._analyser.sees_screen else None
        waiting = None if self.ready else Reason.WARMING_UP
        self.timeline.disabled = self.obstacle or screen or waiting
