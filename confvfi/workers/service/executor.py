"""The executor, which runs the most urgent jobs and keeps several in flight on a GPU."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from confvfi.errors import ConfvfiError
from confvfi.media.picture import Picture
from confvfi.workers.ipc.arena import Arena
from confvfi.workers.protocol import GPU_IN_FLIGHT, Rendered, WorkerRequest
from confvfi.workers.reports import Miss
from confvfi.workers.service.failures import model_errors
from confvfi.workers.service.model_cache import WarmModel
from confvfi.workers.service.scheduler import Scheduler

WARNING_INTERVAL = 30.0


@dataclass(eq=False)
class RealFrame:
    """A picture in a client's arena, and what each model has prepared of it."""

    picture: Picture
    prepared: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class QueuedRequest:
    """A request with all that it needs to run and to be answered."""

    request: WorkerRequest
    arena: Arena
    frames: list[RealFrame]
    name: str
    warm: WarmModel
    answer: Callable[[Rendered | Miss], None]
    stream: Hashable
    deadline: float
    least_seconds: float
    began: float = 0.0
    batch: int = 0

    def begin(self) -> Callable[[], Picture]:
        self.arena.mark(self.request.result)
        for frame in self.frames:
            if self.name not in frame.prepared:
                frame.prepared[self.name] = self.warm.model.prepare(frame.picture)
        before, after, *earlier = (frame.prepared[self.name] for frame in self.frames)
        past = (earlier[0], self.request.earlier_t) if earlier else None
        return self.warm.model.begin(before, after, self.request.t, past)


class Executor:
    def __init__(self, in_flight: int, warn: Callable[[str], None]) -> None:
        self.rendered = 0
        self._limit, self._warn = in_flight, warn
        self._scheduler: Scheduler[QueuedRequest] = Scheduler()
        self._in_flight: deque[tuple[QueuedRequest, Callable[[], Picture]]] = deque()
        self._finished_at = self._warned_at = -math.inf
        self._running = False

    @property
    def queued(self) -> int:
        return len(self._scheduler.jobs)

    @property
    def backlog(self) -> float:
        """Seconds of a standing queue. A few streams with many frames each are only a burst."""
        one_each = {job.stream: job.warm.cost.baseline for job in self._scheduler.jobs}
        return sum(list(one_each.values())[GPU_IN_FLIGHT:])

    def submit(self, job: QueuedRequest) -> None:
        self._scheduler.add(job)
        if not self._running:
            self._running = True
            asyncio.get_running_loop().call_soon(self._step)

    def withdraw(self, unwanted: Callable[[QueuedRequest], bool]) -> None:
        for job in self._scheduler.drop(unwanted):
            job.answer(Miss.CLOSED)

    def forget(self, stream: Hashable) -> None:
        self.withdraw(lambda job: job.stream is stream)
        self._scheduler.forget(stream)

    def _step(self) -> None:
        """Finishes one frame. Between steps, the event loop reads new requests."""
        try:
            while len(self._in_flight) < self._limit and (job := self._next_job()):
                self._begin(job)
            for job, _ in self._in_flight:
                job.batch = max(job.batch, len(self._in_flight))
            if self._in_flight:
                self._finish(*self._in_flight.popleft())
        finally:
            self._running = bool(self._in_flight or self.queued)
            if self._running:  # a timer, which runs after the sockets have been read
                asyncio.get_running_loop().call_later(0, self._step)

    def _next_job(self) -> QueuedRequest | None:
        start = time.monotonic() + sum(job.warm.cost.baseline for job, _ in self._in_flight)
        for hopeless in self._scheduler.drop_hopeless(start):
            hopeless.answer(Miss.NO_TIME)
        return self._scheduler.take(start)

    def _begin(self, job: QueuedRequest) -> None:
        job.began = time.monotonic()
        try:
            with model_errors():
                self._in_flight.append((job, job.begin()))
        except ConfvfiError as error:
            self._fail(job, error)

    def _finish(self, job: QueuedRequest, finish: Callable[[], Picture]) -> None:
        try:
            with model_errors():
                job.arena.write(job.request.result, finish())
        except ConfvfiError as error:
            self._fail(job, error)
            return
        now = time.monotonic()
        busy, self._finished_at = now - max(job.began, self._finished_at), now
        job.answer(Rendered(job.name, job.began, busy, job.batch))
        self.rendered += now <= job.deadline
        # A device that is not full takes longer for each frame than it would have to.
        cost, full = job.warm.cost, job.batch == self._limit
        cost.record(now, busy if full else min(busy, cost.baseline))

    def _fail(self, job: QueuedRequest, error: ConfvfiError) -> None:
        job.answer(Miss.FAILED)
        if job.began - self._warned_at > WARNING_INTERVAL:
            self._warned_at = job.began
            self._warn(f"{job.name} failed to make a frame: {error}")
