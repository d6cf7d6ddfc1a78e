"""The pool of worker processes that make frames for live streams."""

import asyncio
import importlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Self

from confvfi.errors import ConfvfiError
from confvfi.workers.cores import usable_cores
from confvfi.workers.reports import Timing, WorkerState, WorkerStatus
from confvfi.workers.stream import PoolStream
from confvfi.workers.worker import Worker

MOST_DEFAULT_WORKERS = 4  # they fit Docker's /dev/shm


def default_cpu_workers() -> int:
    """Half of the cores: decoding and encoding need the others."""
    return max(1, min(usable_cores() // 2, MOST_DEFAULT_WORKERS))


class WorkerPool:
    """One worker for each GPU, or `workers` of them on the CPU. Not thread-safe."""

    def __init__(
        self,
        model: str = "auto",
        device: str = "auto",
        workers: int | None = None,
        on_timing: Callable[[Timing], None] | None = None,
        backend: str = "confvfi.workers.backend",
    ) -> None:
        if workers is not None and workers < 1:
            raise ConfvfiError(f"the number of workers must be at least 1, not {workers}")
        self.counts: Counter[str] = Counter()
        self.on_timing = on_timing or (lambda _: None)
        self._model = model
        self._backend = importlib.import_module(backend)
        devices: list[str] = self._backend.find_devices(device)
        if devices == ["cpu"]:
            devices = devices * (workers or default_cpu_workers())
        self._workers = [
            Worker(backend, name, self._ladder(name, model), lambda timing: self.on_timing(timing))
            for name in devices
        ]
        self._real_time: list[str] = list(self._backend.real_time(devices[0]))
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def ready(self) -> bool:
        return any(worker.state is WorkerState.READY for worker in self._workers)

    async def start(self) -> None:
        """Return when every worker is warm."""
        try:
            await asyncio.gather(*map(self._start, self._workers))
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def open_stream(self, model: str | None = None) -> PoolStream:
        def crowding(worker: Worker) -> tuple[bool, float]:
            # A stream that is idle now may turn choppy, so it counts for something too.
            load = worker.balancer.load + 0.1 * len(worker.balancer.demands)
            return worker.state is WorkerState.RESTARTING, load

        worker = min(self._workers, key=crowding)
        ladder = partial(self._ladder, worker.device)
        return PoolStream(worker, ladder, model or self._model, self.counts)

    def models(self, *, slow: bool = False) -> list[str]:
        """The shipped models that keep up with a call here, or with `slow` all of them."""
        return list(self._backend.shipped()) if slow else self._real_time

    def status(self) -> list[WorkerStatus]:
        return [
            WorkerStatus(
                index=index,
                device=worker.device,
                pid=worker.pid,
                state=worker.state,
                models=sorted({order.model for order in worker.balancer.costs}),
                streams=len(worker.balancer.demands),
                load=worker.balancer.load,
                queued=len(worker.scheduler.jobs),
                rendered=worker.rendered,
                restarts=worker.restarts,
                gpu_memory_bytes=worker.gpu_memory_bytes,
            )
            for index, worker in enumerate(self._workers)
        ]

    def _ladder(self, device: str, model: str) -> list[str]:
        if model != "auto":
            self._backend.resolve(model, device)
            return [model]
        if not (ladder := list(self._backend.ranked(device))):
            raise ConfvfiError(f"no shipped model runs in real time on {device}: name a model")
        return ladder

    def _start(self, worker: Worker) -> asyncio.Future[None]:
        started: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def ended(task: asyncio.Task[None]) -> None:
            error = None if task.cancelled() else task.exception()
            if not started.done():
                started.set_exception(error or ConfvfiError("the pool was closed as it started"))

        self._tasks.append(asyncio.create_task(worker.run(started)))
        self._tasks[-1].add_done_callback(ended)
        return started
