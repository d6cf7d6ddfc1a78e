"""Child processes that are replaced when they die or hang, and cannot outlive their parent."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from confvfi.backoff import Backoff
from confvfi.errors import ConfvfiError
from confvfi.heap import keep_freed_memory
from confvfi.tasks import Tasks
from confvfi.workers.ipc.rpc import Connection
from confvfi.workers.reports import ProcessState

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
START_SECONDS = 600.0
MAX_RESTART_PAUSE = 30.0


class Supervisor(ABC):
    """Keeps one process running `module`, which calls `run_child`."""

    heartbeat_seconds: float

    def __init__(self, name: str, module: str) -> None:
        self.state = ProcessState.STARTING
        self.pid: int | None = None
        self.restarts = 0
        self.silence = 0.0  # seconds for which a heartbeat has gone unanswered
        self._name, self._module = name, module
        self._tasks = Tasks()

    async def start(self) -> None:
        """Returns once the process is ready. Only a failure of this first start is raised."""
        if self.state is ProcessState.READY:
            return
        started = asyncio.get_running_loop().create_future()
        task = self._tasks.start(self._keep_alive(started))
        await asyncio.wait([started, task], return_when=asyncio.FIRST_COMPLETED)
        if not started.done():
            cause = "it was closed" if task.cancelled() else task.exception()
            raise ConfvfiError(f"{self._name} did not start: {cause}")

    async def close(self) -> None:
        await self._tasks.close()
        self.state = ProcessState.STOPPED

    @abstractmethod
    def _descriptors(self) -> Sequence[int]:
        """Those that the process inherits, under the same numbers."""

    @abstractmethod
    def _connect(self) -> Connection:
        """A connection for a new process, with its handler."""

    @abstractmethod
    async def _set_up(self) -> None: ...

    @abstractmethod
    async def _heartbeat(self) -> None: ...

    @abstractmethod
    def _hang_seconds(self) -> float: ...

    @abstractmethod
    def _on_exit(self) -> None: ...

    async def _keep_alive(self, started: asyncio.Future[None]) -> None:
        pause = Backoff(0.125, MAX_RESTART_PAUSE)  # or one that keeps dying would eat the cores
        while True:
            began = time.monotonic()
            try:
                await self._run_process(started)
            except Exception as error:
                if not started.done():
                    raise
                log.warning("Replacing %s: %s", self._name, error)
            pause.note_failure(relapse=time.monotonic() - began < 2 * MAX_RESTART_PAUSE)
            await asyncio.sleep(pause.wait)
            self.restarts += 1

    async def _run_process(self, started: asyncio.Future[None]) -> NoReturn:
        connection, (ours, theirs) = self._connect(), socket.socketpair()
        with theirs:
            process = _spawn(self._module, theirs.fileno(), self._descriptors())
        self.pid = process.pid
        try:
            await connection.open(ours)
            await self._watch(self._set_up(), lambda: START_SECONDS)
            self.state = ProcessState.READY
            if not started.done():
                started.set_result(None)
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.heartbeat_seconds):
                        await connection.closed.wait()
                await self._watch(self._heartbeat(), self._hang_seconds)
        except Exception:
            if connection.closed.is_set():
                raise ChildProcessError("it crashed or ran out of memory") from None
            raise
        finally:
            process.kill()  # it holds nothing worth saving
            connection.close()
            self.state, self.pid = ProcessState.RESTARTING, None
            self._on_exit()
            await asyncio.to_thread(process.communicate)

    async def _watch(self, call: Coroutine[Any, Any, None], limit: Callable[[], float]) -> None:
        """Counts ticks and not seconds, so that a pause of the whole machine is no hang."""
        task = asyncio.create_task(call)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # may be abandoned
        self.silence = 0.0
        while not (await asyncio.wait([task], timeout=TICK_SECONDS))[0]:
            self.silence += TICK_SECONDS
            if self.silence >= limit():
                raise ChildProcessError(f"it hung for {self.silence:.0f} s")
        self.silence = 0.0
        task.result()


def _spawn(module: str, channel: int, descriptors: Sequence[int]) -> "subprocess.Popen[bytes]":
    """Not multiprocessing.Process, which would run the caller's main script again."""
    # systemd sends SIGTERM to every process, but the parent drains. A child inherits the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(channel)],
            stdin=subprocess.PIPE,
            pass_fds=[channel, *descriptors],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C too is for the parent
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def run_child(connection: Connection) -> None:
    """The main function of a supervised process: it serves `connection` until the parent goes."""

    def exit_with_parent() -> None:
        os.read(0, 1)  # only the parent holds the other end, so it closes even after SIGKILL
        os._exit(0)

    async def serve() -> None:
        await connection.open(socket.socket(fileno=int(sys.argv[1])))
        await connection.closed.wait()
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    keep_freed_memory()
    asyncio.run(serve())
