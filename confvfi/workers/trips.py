"""Carries a batch of jobs to a worker and back, in as few trips as the mailbox allows."""

from collections.abc import Iterator
from typing import NamedTuple

from confvfi.media.picture import Picture
from confvfi.workers.anchors import Anchors
from confvfi.workers.job import Job
from confvfi.workers.mailbox import CAPACITY
from confvfi.workers.orders import Failure, Step, Trip
from confvfi.workers.process import WorkerProcess


class Passenger(NamedTuple):
    job: Job
    step: Step
    picture: Picture | None


async def carry(
    jobs: list[Job], anchors: Anchors, process: WorkerProcess, patience: float
) -> tuple[dict[Job, Picture | Failure], float]:
    """Each job's outcome, and the seconds that the worker spent on all of them."""
    outcomes: dict[Job, Picture | Failure] = {}
    spent = 0.0
    for trip in _trips([Passenger(job, *step) for job in jobs for step in anchors.steps(job)]):
        for _, step, picture in trip:
            if picture:
                process.mailbox.put(picture, step.offset)
        seconds, failures = await process.frames.ask(Trip([step for _, step, _ in trip]), patience)
        spent += seconds
        for (job, step, _), failure in zip(trip, failures, strict=True):
            if failure or step.render:
                outcomes.setdefault(job, failure or process.mailbox.take(step.layout, step.offset))
    return outcomes, spent


def _trips(passengers: list[Passenger]) -> Iterator[list[Passenger]]:
    trip: list[Passenger] = []
    offset = 0
    for job, step, picture in passengers:
        if offset + step.layout.room > CAPACITY:
            yield trip
            trip, offset = [], 0
        trip.append(Passenger(job, step._replace(offset=offset), picture))
        offset += step.layout.room
    yield trip
