"""Render jobs: the new pictures that a pipeline has asked for. Pure: it is handed the time."""

from dataclasses import dataclass
from typing import Generic

from confvfi.timeline import CLOCK_RATE, Fill, Pacer, Reason, Timeline
from confvfi.timeline.scene import RenderRequest
from confvfi.timeline.slots import H

_SPECULATION_TIMEOUT = CLOCK_RATE // 10


@dataclass(eq=False)
class RenderJob(Generic[H]):
    """One picture to be made by a deadline."""

    request: RenderRequest[H]
    deadline: int
    asked_at: int | None = None  # None if it is speculative: nothing waited for it
    first: bool = False  # of its gap
    slot: Fill[H] | None = None
    result: H | Reason | None = None


class RenderJobs(Generic[H]):
    """Turns a timeline's fills into jobs, and takes their results to it and to the pacer."""

    def __init__(self, timeline: Timeline[H], pacer: Pacer[H]) -> None:
        self.speculate_at: int | None = None
        self._timeline = timeline
        self._pacer = pacer
        self._new: list[RenderJob[H]] = []
        self._speculative: RenderJob[H] | None = None
        self._answered_at = 0

    def add(self, fills: list[Fill[H]], now: int) -> None:
        for rank, fill in enumerate(fills):
            request = RenderRequest(fill.before, fill.after, fill.t, fill.earlier)
            if (job := self._speculative) and job.request == request:
                job.slot, self._speculative = fill, None
                self._settle(job)
            else:
                self._new.append(RenderJob(request, fill.deadline, now, rank == 0, fill))

    def take_new(self) -> list[RenderJob[H]]:
        new, self._new = self._new, []
        return new

    def plan_speculation(self) -> None:
        """A real frame has come, so a picture made ahead for a stall is of no more use."""
        speculation, self._speculative = self._timeline.speculation, None
        self.speculate_at = speculation[0] if speculation else None

    def speculate(self, now: int) -> None:
        if self.speculate_at is not None and self.speculate_at <= now:
            self.plan_speculation()  # the caller's own lag puts it off
            if (speculation := self._timeline.speculation) and speculation[0] <= now:
                self.speculate_at = None
                self._speculative = RenderJob(speculation[1], now + _SPECULATION_TIMEOUT)
                self._new.append(self._speculative)

    def complete(self, job: RenderJob[H], result: H | Reason, now: int, expected: int) -> None:
        if job.asked_at is not None:
            cost = now - (job.asked_at if job.first else max(job.asked_at, self._answered_at))
            if not isinstance(result, Reason):
                self._timeline.note_cost(cost, now, first=job.first)
            elif result is Reason.LATE:  # it would have taken longer still
                self._timeline.note_cost(max(cost, expected), now, first=job.first)
            self._answered_at = now
        job.result = result
        self._settle(job)

    def _settle(self, job: RenderJob[H]) -> None:
        fill, result = job.slot, job.result
        if fill is not None and result is not None:
            made = None if isinstance(result, Reason) or not self._pacer.awaits(fill) else result
            wanted = self._timeline.note_made(fill, made)
            self._pacer.deliver(fill, result if wanted else Reason.OVERTAKEN)
