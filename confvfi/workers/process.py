"""The parent's end of one worker process."""

import asyncio
import pickle
import socket
from collections.abc import Callable
from typing import Any

from confvfi.workers.mailbox import Mailbox
from confvfi.workers.orders import Failure, Order
from confvfi.workers.spawning import spawn

_SILENCE = object()  # in place of an answer, from a process that died or hung


class WorkerLost(Exception):
    """The process died or hung, and must be replaced."""


class OrderFailed(Exception):
    """One order failed, but the process is sound."""


class Line:
    """A socket to one of the worker's threads, which takes one order at a time."""

    def __init__(self, on_death: Callable[[], None]) -> None:
        self._on_death = on_death
        self._connection, self.theirs = socket.socketpair()
        self._answers = self._connection.makefile("rb")
        self._loop = asyncio.get_running_loop()
        self._answer: asyncio.Future[Any] | None = None
        self._loop.add_reader(self._connection.fileno(), self._receive)
        self._alive = True

    async def ask(self, order: Order, patience: float) -> Any:
        self._answer = self._loop.create_future()
        timer = self._loop.call_later(patience, self._settle, _SILENCE)
        try:
            self._connection.sendall(pickle.dumps(order))
            answer = await self._answer
        except OSError:
            answer, self._alive = _SILENCE, False
        finally:
            timer.cancel()
            self._answer = None
        if answer is _SILENCE:
            self.check()
            raise WorkerLost(f"hung for {patience:.0f} s")
        if isinstance(answer, Failure):
            raise OrderFailed(answer.cause)
        return answer

    def check(self) -> None:
        if not self._alive:
            raise WorkerLost("crashed or ran out of memory")

    def close(self) -> None:
        self._loop.remove_reader(self._connection.fileno())
        self._answers.close()
        self._connection.close()

    def _receive(self) -> None:
        try:
            self._settle(pickle.load(self._answers))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._loop.remove_reader(self._connection.fileno())
            self._alive = False
            self._settle(_SILENCE)
            self._on_death()

    def _settle(self, answer: Any) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(answer)


class WorkerProcess:
    """Warm-ups have a thread of their own, so that they never hold up a frame."""

    def __init__(
        self, backend: str, device: str, mailbox: Mailbox, on_death: Callable[[], None]
    ) -> None:
        self.mailbox = mailbox
        self.frames, self.warm_ups = Line(on_death), Line(on_death)
        with self.frames.theirs as frames, self.warm_ups.theirs as warm_ups:
            descriptors = frames.fileno(), warm_ups.fileno(), mailbox.descriptor
            self._process = spawn("confvfi.workers.child", [backend, device], descriptors)
        self.pid = self._process.pid

    async def stop(self) -> None:
        """Kill the process: it holds nothing worth saving."""
        self._process.kill()
        self.frames.close()
        self.warm_ups.close()
        await asyncio.to_thread(self._process.communicate)
