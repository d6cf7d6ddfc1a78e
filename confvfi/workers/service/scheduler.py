"""A worker's deadline queue. Pure: it is handed the time."""

import bisect
import itertools
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar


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

    def forget(self, stream: Hashable) -> None:
        self._last_turn.pop(stream, None)

    def drop(self, unwanted: Callable[[JobT], bool]) -> list[JobT]:
        dropped = list(filter(unwanted, self.jobs))
        for job in dropped:
            self.jobs.remove(job)
        return dropped

    def drop_hopeless(self, start: float) -> list[JobT]:
        """Remove and return the jobs that would be late even if they began at `start`."""
        return self.drop(lambda job: start + job.least_seconds > job.deadline)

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
