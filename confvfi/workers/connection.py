"""One process's connection to one worker: a socket, an arena, and the requests in flight."""

import asyncio
import logging
import math
import os
import socket
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple, Protocol

from confvfi.media.picture import Picture
from confvfi.workers.ipc.arena import Allocator, Buffer, shared_memory
from confvfi.workers.ipc.rpc import Connection, Peer
from confvfi.workers.ipc.supervisor import MAX_RESTART_PAUSE
from confvfi.workers.protocol import (
    GPU_IN_FLIGHT,
    ClientApi,
    Rendered,
    WorkerApi,
    WorkerGrant,
    WorkerRequest,
)
from confvfi.workers.reports import Miss, Timing

log = logging.getLogger(__name__)

TRIM_DELAY = 1.0
SKIP_DELAY = 0.02  # so that refusals wake the worker seldom

FutureFrame = asyncio.Future[Picture | Miss]


class Subscriber(Protocol):
    """A stream, as its connection sees it."""

    grant: WorkerGrant

    def reconnect(self) -> None: ...


class _Pending(NamedTuple):
    request: WorkerRequest
    answer: FutureFrame
    asked_at: float
    seconds: float
    timer: asyncio.TimerHandle


class WorkerConnection(ClientApi):
    arena: Allocator

    def __init__(self, device: str, on_timing: Callable[[Timing], None]) -> None:
        self.device = device
        self.refusal: Miss | None = Miss.WARMING_UP  # None while connected
        self.settled = asyncio.Event()  # the first attempt to connect has ended
        self.streams: dict[int, Subscriber] = {}
        self.worker: Peer[WorkerApi] = Connection()
        self._on_timing = on_timing
        self._pending: dict[Buffer, _Pending] = {}
        self._skipped: list[int] = []
        self._trim_due = False

    async def run(self, address: int) -> None:
        """Connects to the worker, and then to each of its replacements, until cancelled."""
        try:
            while True:
                try:
                    await self._connect(address)
                    self._disconnect(Miss.WORKER_DOWN)
                except OSError as error:  # out of descriptors or of address space
                    log.warning("Cannot connect to the worker on %s: %s", self.device, error)
                    self._disconnect(Miss.WORKER_DOWN)
                    await asyncio.sleep(MAX_RESTART_PAUSE)
        finally:
            self._disconnect(Miss.CLOSED)

    @property
    def backlogged(self) -> bool:
        return len(self._pending) > GPU_IN_FLIGHT

    def wait_before(self, now: float, deadline: float) -> float:
        """The least that a request would wait behind this process's others.

        Infinite while many are overdue: more would only deepen the stall, here or in the worker.
        """
        ahead = [p for p in self._pending.values() if p.request.deadline <= deadline]
        if sum(pending.request.deadline < now for pending in ahead) > GPU_IN_FLIGHT:
            return math.inf
        return sum(pending.seconds for pending in ahead[GPU_IN_FLIGHT:])

    def submit(self, request: WorkerRequest, answer: FutureFrame, asked_at: float) -> None:
        """Takes over the reference to the request's result."""
        for buffer in request.frames:
            self.arena.retain(buffer)
        self.worker.notify(WorkerApi.render, request)
        loop = answer.get_loop()
        timer = loop.call_later(request.deadline - time.monotonic(), self._expire, request.result)
        seconds = self.streams[request.stream].grant.typical_seconds
        self._pending[request.result] = _Pending(request, answer, asked_at, seconds, timer)

    def skip(self, stream: int) -> None:
        def send() -> None:
            self.worker.notify(WorkerApi.skip, self._skipped)
            self._skipped = []

        if not self._skipped:
            asyncio.get_running_loop().call_later(SKIP_DELAY, send)
        self._skipped.append(stream)

    def close_stream(self, stream: int) -> None:
        del self.streams[stream]
        self.worker.notify(WorkerApi.close_stream, stream)
        for pending in self._pending.values():
            if pending.request.stream == stream:
                _settle(pending.answer, Miss.CLOSED)

    def trim_soon(self) -> None:
        """Soon, so that the requests in flight have returned their buffers too."""

        def trim() -> None:
            self._trim_due = False
            if not self.refusal:
                self.arena.trim()

        if not self._trim_due:
            self._trim_due = True
            asyncio.get_running_loop().call_later(TRIM_DELAY, trim)

    def accepted(self) -> None:
        self._far_end.close()  # only now: macOS may lose a socket that is closed in transit
        self.refusal = None
        self.settled.set()
        for stream in self.streams.values():
            stream.reconnect()

    def grant(self, grants: dict[int, WorkerGrant]) -> None:
        for number in grants.keys() & self.streams.keys():
            self.streams[number].grant = grants[number]

    def answer(self, result: Buffer, outcome: Rendered | Miss) -> None:
        pending = self._pending.pop(result)
        request, answer, asked_at = pending.request, pending.answer, pending.asked_at
        pending.timer.cancel()
        if isinstance(outcome, Miss):
            _settle(answer, outcome)
        elif answer.done() or time.monotonic() > request.deadline:
            _settle(answer, Miss.LATE)
        else:
            answer.set_result(self.arena.read(result, request.format))
            times = outcome.began - asked_at, outcome.busy_seconds, time.monotonic() - asked_at
            timing = Timing(outcome.model, self.device, *times, outcome.batch)
            answer.get_loop().call_soon(self._on_timing, timing)
        for buffer in (result, *request.frames):
            self.arena.release(buffer)

    async def _connect(self, address: int) -> None:
        """Returns when the worker has gone. Until one accepts, the offer waits at its address."""
        ours, self._far_end = socket.socketpair()
        with ours, self._far_end, closing(Connection(self)) as connection:
            with shared_memory() as memory, socket.socket(fileno=os.dup(address)) as doorway:
                self.arena, self.worker = Allocator(memory), connection
                socket.send_fds(doorway, [b"."], [self._far_end.fileno(), memory])
            with closing(self.arena):
                await connection.open(ours.dup())
                await connection.closed.wait()

    def _disconnect(self, refusal: Miss) -> None:
        self.refusal = refusal
        self.settled.set()
        for result in list(self._pending):
            self.answer(result, refusal)
        for stream in self.streams.values():
            stream.grant = WorkerGrant()

    def _expire(self, result: Buffer) -> None:
        begun = self.arena.is_marked(result)
        _settle(self._pending[result].answer, Miss.LATE if begun else Miss.NO_TIME)


def _settle(answer: FutureFrame, miss: Miss) -> None:
    if not answer.done():
        answer.set_result(miss)
