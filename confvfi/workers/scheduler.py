"""Which job a worker runs next. Pure: it is handed the time."""

import bisect
import itertools
from collections.abc import Hashable
from typing import Generic, Protocol, TypeVar

_BATCH_MARGIN = 3  # over the fastest recent time, which is all that a job knows


class Schedulable(Protocol):
    @property
    def stream(self) -> Hashable: ...
    @property
    def deadline(self) -> float: ...
    @property
    def least_seconds(self) -> float: ...


JobT = TypeVar("JobT", bound=Schedulable)


class Scheduler(Generic[JobT]):
    """Earliest deadline first; where only one of two jobs can be on time, streams take turns."""

    def __init__(self) -> None:
        self.jobs: list[JobT] = []
        self._turns = itertools.count()
        self._last_turn: dict[Hashable, int] = {}

    def add(self, job: JobT) -> None:
        bisect.insort(self.jobs, job, key=lambda job: job.deadline)

    def remove(self, job: JobT) -> None:
        if job in self.jobs:
            self.jobs.remove(job)

    def forget(self, stream: Hashable) -> None:
        self._last_turn.pop(stream, None)

    def drop_hopeless(self, start: float) -> list[JobT]:
        """Remove and return the jobs that would be late even if they began at `start`."""
        hopeless = [job for job in self.jobs if start + job.least_seconds > job.deadline]
        for job in hopeless:
            self.jobs.remove(job)
        return hopeless

    def take_batch(self, now: float, most: int) -> list[JobT]:
        """A batch ends all at once, so it grows only while its most urgent job can wait."""
        if not (first := self.take(now)):
            return []
        batch, seconds, deadline = [first], first.least_seconds, first.deadline
        while self.jobs and len(batch) < most:
            seconds += self.jobs[0].least_seconds
            deadline = min(deadline, self.jobs[0].deadline)
            if now + _BATCH_MARGIN * seconds > deadline:
                break
            batch.append(self.jobs.pop(0))
            self._last_turn[batch[-1].stream] = next(self._turns)
        return batch

    def take(self, now: float) -> JobT | None:
        if not self.jobs:
            return None
        first = self.jobs[0]
        free_at = now + first.least_seconds
        rivals = [job for job in self.jobs[1:] if free_at + job.least_seconds > job.deadline]
        chosen = min([first, *rivals], key=lambda job: self._last_turn.get(job.stream, -1))
        self.jobs.remove(chosen)
        self._last_turn[chosen.stream] = next(self._turns)
        return chosen
