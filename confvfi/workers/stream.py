"""One video stream's handle on the pool."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from confvfi.media.picture import Picture
from confvfi.workers.balancer import Demand
from confvfi.workers.job import Job
from confvfi.workers.mailbox import Layout
from confvfi.workers.reports import Miss, WorkerState
from confvfi.workers.worker import Worker

MOST_PENDING = 64


class PoolStream:
    """Made by `WorkerPool.open_stream`. It stays with one worker, which keeps its anchors."""

    def __init__(
        self, worker: Worker, ladder: Callable[[str], list[str]], model: str, counts: Counter[str]
    ) -> None:
        self._worker = worker
        self._ladder = ladder
        self._counts = counts
        self._demand = Demand(ladder(model))
        self._pending = 0
        self._closed = False
        worker.balancer.demands.append(self._demand)

    @property
    def model(self) -> str | None:
        """The model in use; None while no frames are being made."""
        level = self._demand.governor.level
        return level.model if level and level.share else None

    @property
    def share(self) -> float:
        """The part of the frames asked for that overload leaves to be made."""
        level = self._demand.governor.level
        return level.share if level else 1.0

    @property
    def compute_time(self) -> float:
        """Seconds to allow from a request to its picture."""
        return self._demand.estimate.slow + self._demand.queue_seconds

    @property
    def max_compute(self) -> float:
        """A model slower than this many seconds a frame gives way to a faster one."""
        return self._demand.max_compute

    @max_compute.setter
    def max_compute(self, seconds: float) -> None:
        self._demand.max_compute = seconds

    def set_model(self, model: str) -> None:
        self._demand.ladder = self._ladder(model)
        self._demand.governor.level = None
        self._worker.balancer.forgive(self._demand)
        self._worker.demands_changed()

    def add(self, picture: Picture) -> None:
        """Note a real frame, so that its format is warm before a gap needs it."""
        layout = Layout.of(picture)
        if layout == self._demand.layout:
            self._worker.balancer.refresh(time.monotonic())
        else:
            self._demand.layout = layout
            self._worker.demands_changed()

    def render(
        self,
        before: Picture,
        after: Picture,
        t: float,
        deadline: float,
        earlier: tuple[Picture, float] | None = None,
    ) -> asyncio.Future[Picture | Miss]:
        """Ask for the frame at `t`. The answer comes by `deadline`, on `time.monotonic`."""
        loop, now = asyncio.get_running_loop(), time.monotonic()
        if earlier and not earlier[0].same_format(before):
            earlier = None
        job = Job(self._demand, before, after, t, earlier, deadline, now, loop.create_future())
        job.answer.add_done_callback(self._count)
        self._pending += 1
        if miss := self._admit(job):
            job.settle(miss)
        else:
            timer = loop.call_later(deadline - now, job.expire)
            job.answer.add_done_callback(lambda _: timer.cancel())
            self._worker.submit(job)
        return job.answer

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._worker.release(self._demand)

    def _admit(self, job: Job) -> Miss | None:
        demand, state = self._demand, self._worker.state
        if self._closed or state is WorkerState.STOPPED:
            return Miss.CLOSED
        if state is WorkerState.RESTARTING:
            return Miss.WORKER_DOWN
        if not job.before.same_format(job.after):
            return Miss.FAILED
        if not Layout.of(job.after).fits:
            return Miss.TOO_LARGE
        demand.rate.count(job.asked_at)
        self.add(job.after)
        level = demand.governor.level
        if state is WorkerState.STARTING:
            return Miss.WARMING_UP
        if level is None:
            return Miss.WARMING_UP if self._worker.balancer.cold(demand) else Miss.FAILED
        if self._pending > MOST_PENDING or not demand.governor.admit():
            return Miss.OVERLOAD
        job.model, job.least_seconds = level.model, demand.estimate.least
        return Miss.NO_TIME if job.asked_at + job.least_seconds > job.deadline else None

    def _count(self, answer: asyncio.Future[Picture | Miss]) -> None:
        self._pending -= 1
        if not answer.cancelled():
            result = answer.result()
            if result is Miss.NO_TIME:
                self._demand.governor.refund()
            self._counts[result.value if isinstance(result, Miss) else "rendered"] += 1
