"""The group of all of one relay's media hosts."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from confvfi.tasks import Tasks
from confvfi.workers.pool import WorkerPool
from confvfi.workers.resources import usable_cores
from confvfi_server.common.errors import HttpError
from confvfi_server.common.metrics import Metrics
from confvfi_server.processes.host import Admission, Host, LocalHost
from confvfi_server.processes.process_host import HEARTBEAT_SECONDS, ProcessHost
from confvfi_server.settings import Settings

T = TypeVar("T")

CORES_PER_PROCESS = 3  # one for its event loop, one for its codecs, and one for the workers
MAX_DEFAULT_PROCESSES = 16


def default_processes() -> int:
    return max(1, min(usable_cores() // CORES_PER_PROCESS, MAX_DEFAULT_PROCESSES))


class HostGroup:
    def __init__(
        self,
        size: int,
        admission: Admission,
        settings: Settings,
        metrics: Metrics,
        pool: WorkerPool,
    ) -> None:
        self._hosts: list[Host] = (
            [ProcessHost(admission, settings, pool) for _ in range(size)]
            if size > 1
            else [LocalHost(admission, settings, metrics, pool.client)]
        )
        self._admission = admission
        self._calls = Tasks()

    def __iter__(self) -> Iterator[Host]:
        return iter(self._hosts)

    @property
    def ready(self) -> bool:
        return any(host.up for host in self)

    @property
    def half_open(self) -> int:
        return sum(host.half_open for host in self)

    async def start(self) -> None:
        await asyncio.gather(*(host.start() for host in self))

    async def close(self) -> None:
        await asyncio.gather(*(host.close() for host in self))

    @contextmanager
    def least_busy(self) -> Iterator[Host]:
        """The host for a new stream, which counts as busier meanwhile."""
        names_at = self._admission.names_at
        host = min(self, key=lambda host: (not host.up, len(names_at(host)) + host.pending))
        host.pending += 1
        try:
            yield host
        finally:
            host.pending -= 1

    async def gather(
        self, call: Callable[[Host], Awaitable[T]], only: Host | None = None
    ) -> list[T]:
        """The results that come within a heartbeat: one that hangs must not hold up the rest."""
        results: list[T] = []

        async def collect(host: Host) -> None:
            with suppress(HttpError):
                results.append(await call(host))

        asked = [host for host in self if host.up and only in (None, host)]
        if len(self._hosts) == 1:
            await collect(asked[0])
        elif tasks := [self._calls.start(collect(host)) for host in asked]:
            await asyncio.wait(tasks, timeout=HEARTBEAT_SECONDS)
        return list(results)

    async def refresh(self) -> None:
        await self.gather(lambda host: host.refresh())
