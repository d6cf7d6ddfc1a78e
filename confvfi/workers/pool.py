"""The pool of worker processes that make frames for live streams."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Self

from confvfi.errors import ConfvfiError
from confvfi.workers.client import PoolClient, PoolConfig
from confvfi.workers.protocol import load_backend
from confvfi.workers.reports import ProcessState, Timing, WorkerStatus
from confvfi.workers.resources import default_cpu_workers
from confvfi.workers.stream import PoolStream
from confvfi.workers.worker import Worker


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
        self._backend = load_backend(backend)
        devices = self._backend.find_devices(device)
        if devices == ["cpu"]:
            devices = devices * (workers or default_cpu_workers())
        self.config = PoolConfig(backend, model, devices)
        self.client = PoolClient(self.config)
        self.client.observers += [on_timing] if on_timing else []
        self.counts = self.client.counts
        ladders = {name: self.config.ladder(name, model) for name in set(devices)}
        self.workers = [
            Worker(index, backend, name, ladders[name]) for index, name in enumerate(devices)
        ]
        self._real_time = self._backend.real_time(devices[0])

    @property
    def ready(self) -> bool:
        return any(worker.ready for worker in self.workers)

    @property
    def addresses(self) -> list[int]:
        """For `PoolClient.connect`, here or in a child process."""
        return [worker.address for worker in self.workers]

    async def start(self) -> None:
        """Return when every worker is warm."""
        first, *others = self.workers
        try:
            self.client.connect(self.addresses)
            await first.start()  # alone, so that a cold cache of compiled code is filled once
            await asyncio.gather(*(worker.start() for worker in others))
            await self.client.connected()
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        await self.client.close()
        await asyncio.gather(*(worker.close() for worker in self.workers))

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def open_stream(self, model: str | None = None) -> PoolStream:
        worker = self.assign()
        try:
            return self.client.open_stream(worker, model, partial(self.unassign, worker))
        except ConfvfiError:
            self.unassign(worker)
            raise

    def assign(self) -> int:
        """Chooses the worker for a new stream, of any process, and counts it there."""

        def crowding(status: WorkerStatus) -> tuple[bool, float]:
            # A stream that is idle now may turn choppy, so it counts for something too.
            return status.state is ProcessState.RESTARTING, status.load + 0.1 * status.streams

        index = min(self.status(), key=crowding).index
        self.workers[index].streams += 1
        return index

    def unassign(self, worker: int) -> None:
        self.workers[worker].streams -= 1

    def models(self, *, slow: bool = False) -> list[str]:
        """The shipped models that keep up with a call here, or with `slow` all of them."""
        return list(self._backend.shipped()) if slow else self._real_time

    def status(self) -> list[WorkerStatus]:
        return [worker.status() for worker in self.workers]
