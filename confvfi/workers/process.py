"""The parent's end of one worker process."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable

from confvfi.workers.mailbox import Mailbox
from confvfi.workers.orders import Order


class WorkerLost(Exception):
    """The process died or hung, and must be replaced."""


class OrderFailed(Exception):
    """One order failed, but the process is sound."""


class WorkerProcess:
    def __init__(
        self, backend: str, device: str, mailbox: Mailbox, on_death: Callable[[], None]
    ) -> None:
        self._on_death = on_death
        self._connection, theirs = socket.socketpair()
        self._answers = self._connection.makefile("rb")
        descriptors = theirs.fileno(), mailbox.descriptor
        program = [sys.executable, "-P", "-m", "confvfi.workers.child"]
        # Not multiprocessing.Process, which would run the caller's main script again.
        with theirs:
            self._process = subprocess.Popen(
                [*program, backend, device, *map(str, descriptors)],
                stdin=subprocess.PIPE,
                pass_fds=descriptors,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,  # Ctrl-C is for the parent, which decides when workers stop
            )
        self.pid = self._process.pid
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[float | str | None] = self._loop.create_future()
        self._loop.add_reader(self._connection.fileno(), self._receive)
        self._alive = True

    async def ask(self, order: Order, patience: float) -> float:
        self._answer = self._loop.create_future()
        timer = self._loop.call_later(patience, self._settle, None)
        try:
            self._connection.sendall(pickle.dumps(order))
            answer = await self._answer
        except OSError:
            answer, self._alive = None, False
        finally:
            timer.cancel()
        if answer is None:
            self.check()
            raise WorkerLost(f"hung for {patience:.0f} s")
        if isinstance(answer, str):
            raise OrderFailed(answer)
        return answer

    def check(self) -> None:
        if not self._alive:
            raise WorkerLost("crashed or ran out of memory")

    async def stop(self) -> None:
        """Kill the process: it holds nothing worth saving."""
        self._loop.remove_reader(self._connection.fileno())
        self._process.kill()
        self._answers.close()
        self._connection.close()
        await asyncio.to_thread(self._process.communicate)

    def _receive(self) -> None:
        try:
            self._settle(pickle.load(self._answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._loop.remove_reader(self._connection.fileno())
            self._alive = False
            self._settle(None)
            self._on_death()

    def _settle(self, answer: float | str | None) -> None:
        if not self._answer.done():
            self._answer.set_result(answer)
