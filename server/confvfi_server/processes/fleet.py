"""All the hosts of one relay."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from confvfi.workers.cores import usable_cores
from confvfi_server.common.errors import HttpError
from confvfi_server.common.metrics import Metrics
from confvfi_server.control.registry import Directory
from confvfi_server.processes.hosts import BEAT_SECONDS, Host, OwnHost, ProcessHost
from confvfi_server.settings import Settings

T = TypeVar("T")

CORES_PER_PROCESS = 3  # one for its event loop, one for its codecs, and one for the workers
MOST_DEFAULT_PROCESSES = 16


def default_processes() -> int:
    return max(1, min(usable_cores() // CORES_PER_PROCESS, MOST_DEFAULT_PROCESSES))


class Fleet:
    def __init__(
        self, size: int, settings: Settings, metrics: Metrics, directory: Directory[Host]
    ) -> None:
        self.hosts: list[Host] = (
            [ProcessHost(settings, directory) for _ in range(size)]
            if size > 1
            else [OwnHost(settings, metrics, directory)]
        )
        self._directory = directory
        self._questions: set[asyncio.Task[Any]] = set()

    @property
    def ready(self) -> bool:
        return any(host.up for host in self.hosts)

    @property
    def half_open(self) -> int:
        return sum(host.half_open for host in self.hosts)

    async def start(self) -> None:
        await asyncio.gather(*(host.start() for host in self.hosts))

    async def close(self) -> None:
        await asyncio.gather(*(host.close() for host in self.hosts))

    @contextmanager
    def least_busy(self) -> Iterator[Host]:
        """The host for a new stream, which counts as busier meanwhile."""
        streams = Counter(self._directory.hosts.values())
        host = min(self.hosts, key=lambda host: (not host.up, streams[host] + host.errands))
        host.errands += 1
        try:
            yield host
        finally:
            host.errands -= 1

    async def ask(
        self, question: Callable[[Host], Awaitable[T]], only: Host | None = None
    ) -> list[T]:
        """The answers that come within a beat: one that hangs must not hold up the rest."""
        answers: list[T] = []

        async def hear(host: Host) -> None:
            with suppress(HttpError):
                answers.append(await question(host))

        asked = [host for host in self.hosts if host.up and only in (None, host)]
        if len(self.hosts) == 1:
            await hear(asked[0])
        elif tasks := [asyncio.create_task(hear(host)) for host in asked]:
            self._questions.update(tasks)
            for task in tasks:
                task.add_done_callback(self._questions.discard)
            await asyncio.wait(tasks, timeout=BEAT_SECONDS)
        return list(answers)

    async def refresh(self) -> None:
        await self.ask(lambda host: host.refresh())
