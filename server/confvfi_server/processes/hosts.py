"""The places where streams live: the front's own event loop, or a media process."""

import asyncio
import logging
import os
import pickle
import socket
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from prometheus_client import Metric

from confvfi.errors import ConfvfiError
from confvfi.workers.spawning import RestartPause, spawn
from confvfi_server.common.errors import HttpError
from confvfi_server.common.metrics import Metrics
from confvfi_server.control.registry import Directory, LocalDesk
from confvfi_server.host.media_host import MediaHost
from confvfi_server.processes.lender import Lender
from confvfi_server.processes.link import Link, Proxy
from confvfi_server.processes.shelf import Shelf, shared_memory
from confvfi_server.processes.sums import add_up, lasting
from confvfi_server.settings import Settings

log = logging.getLogger(__name__)

BEAT_SECONDS = 1.0
BEATS_TO_HANG = 5
BEATS_TO_START = 120


class Host:
    media: MediaHost
    up = True
    errands = 0  # offers being answered and sources being followed
    restarts = 0
    metrics: Sequence[Metric] = ()  # those that the front's registry does not hold

    @property
    def half_open(self) -> int:
        return self.media.sessions.half_open

    def note_offer(self) -> None: ...

    async def refresh(self) -> None:
        """Brings `half_open` and `metrics` up to date."""

    async def start(self) -> None: ...

    async def close(self) -> None:
        await self.media.close()


class OwnHost(Host):
    def __init__(self, settings: Settings, metrics: Metrics, directory: Directory[Host]) -> None:
        self.media = MediaHost(settings, metrics, LocalDesk(directory, self))


class ProcessHost(Host):
    """Keeps one media process alive. When it dies or hangs its streams end, and it is replaced."""

    def __init__(self, settings: Settings, directory: Directory[Host]) -> None:
        self.media = cast(MediaHost, Proxy(Link()))
        self.up = False
        self.pid: int | None = None
        self._settings = settings.model_copy(update={"bridges": []})  # the rest fits a pipe
        self._desk = LocalDesk(directory, self)
        self._half_open = 0
        self._retired: list[Metric] = []  # counts from the processes before this one
        self._task: asyncio.Task[None] | None = None

    @property
    def half_open(self) -> int:
        """At most: some may have connected since the last report."""
        return self._half_open

    def note_offer(self) -> None:
        self._half_open += 1

    async def refresh(self) -> None:
        asked = self.pid
        with suppress(HttpError):
            half_open, metrics = await self.media.report()
            if self.pid == asked:
                self.up, self._half_open = True, half_open
                self.metrics = add_up(self._retired, metrics)

    async def start(self) -> None:
        started = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._keep_alive(started))
        await asyncio.wait([started, self._task], return_when=asyncio.FIRST_COMPLETED)
        if not started.done() and not self._task.cancelled():
            raise ConfvfiError(f"a media process did not start: {self._task.exception()}")

    async def close(self) -> None:
        if self.up:
            with suppress(HttpError):
                await self.media.close()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _keep_alive(self, started: asyncio.Future[None]) -> None:
        pause = RestartPause()
        while True:
            try:
                await self._run_process(started)
            except OSError as error:
                if not started.done():
                    raise
                log.warning("Replacing a media process: %s", error)
            await pause.wait()
            self.restarts += 1

    async def _run_process(self, started: asyncio.Future[None]) -> None:
        link, (ours, theirs), memory = Link(), socket.socketpair(), shared_memory()
        try:
            link.servant = lender = Lender(link, Shelf(memory), self._desk)
            process = spawn("confvfi_server.processes.child", [], [theirs.fileno(), memory])
        finally:
            theirs.close()
            os.close(memory)
        try:
            assert process.stdin
            process.stdin.write(pickle.dumps(self._settings))  # it holds secrets, unlike argv
            process.stdin.flush()
            await link.open(ours)
            self.media, self.pid = cast(MediaHost, Proxy(link)), process.pid
            await self._beat(link, BEATS_TO_START)
            if not started.done():
                started.set_result(None)
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(link.closed.wait(), BEAT_SECONDS)
                await self._beat(link, BEATS_TO_HANG)
        finally:
            process.kill()
            link.close()
            self.up, self.pid, self._half_open = False, None, 0
            self.metrics = self._retired = lasting(self.metrics)
            lender.release_all()
            await asyncio.to_thread(process.communicate)

    async def _beat(self, link: Link, patience: int) -> None:
        """Counts waits and not seconds, so that a pause of the whole machine is no hang."""
        report = asyncio.create_task(self.refresh())
        for _ in range(patience):
            await asyncio.wait([report], timeout=BEAT_SECONDS)
            if link.closed.is_set():
                raise ChildProcessError("it crashed or ran out of memory")
            if report.done():
                return
            self.up = False
        raise ChildProcessError(f"it hung for {patience * BEAT_SECONDS:.0f} s")
