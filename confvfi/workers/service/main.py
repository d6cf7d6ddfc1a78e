"""A worker's entry point, and the handler of its supervisor's calls.

Requests, decisions and frames share one event loop, so a frame that hangs stops the heartbeat.
"""

import asyncio
import gc
import os
import socket
import sys
import time
from typing import Any

from confvfi.tasks import Tasks
from confvfi.workers.ipc.arena import Arena
from confvfi.workers.ipc.rpc import Connection, Peer
from confvfi.workers.ipc.supervisor import run_child
from confvfi.workers.protocol import (
    GPU_IN_FLIGHT,
    ControlApi,
    ModelKey,
    SupervisorApi,
    WorkerReport,
    load_backend,
)
from confvfi.workers.service.balancer import Balancer
from confvfi.workers.service.executor import Executor
from confvfi.workers.service.model_cache import ModelCache
from confvfi.workers.service.session import ClientSession

REBALANCE_SECONDS = 0.1
# Of a worker's time; a fuller queue makes frames late, and the longer they are the sooner.
CPU_CAPACITY, GPU_CAPACITY = 0.9, 0.96
SWITCH_SECONDS = 0.0005  # the longest that a warm-up keeps the interpreter from a frame


class Service(ControlApi):
    """The parts of one worker, which `start` builds."""

    def __init__(self, supervisor: Peer[SupervisorApi]) -> None:
        self._supervisor = supervisor
        self._sessions: set[ClientSession] = set()
        self._tasks = Tasks()

    async def start(
        self, backend: str, device: str, ladder: list[str], broken: set[ModelKey], listener: int
    ) -> None:
        asyncio.get_running_loop().set_exception_handler(_exit_on_error)
        self._backend, self._device, on_gpu = load_backend(backend), device, device != "cpu"
        in_flight = GPU_IN_FLIGHT if on_gpu else 1
        self._models = ModelCache(self._backend, device, in_flight, broken, self._warn)
        self._balancer = Balancer(self._models.cost, GPU_CAPACITY if on_gpu else CPU_CAPACITY)
        self._executor = Executor(in_flight, self._warn)
        await self._models.preload(ladder)
        gc.freeze()  # or each full collection would walk the imported libraries
        self._report()
        self._tasks.start(self._models.keep_warm(self._balancer.wanted, self._models_changed))
        self._tasks.start(self._keep_balanced())
        doorway = socket.socket(fileno=listener)
        asyncio.get_running_loop().add_reader(doorway, self._accept, doorway)

    async def heartbeat(self) -> None:
        self._report()

    def _accept(self, doorway: socket.socket) -> None:
        channel, memory = socket.recv_fds(doorway, 1, 2)[1]
        self._tasks.start(self._serve(socket.socket(fileno=channel), Arena(memory)))
        os.close(memory)

    async def _serve(self, channel: socket.socket, arena: Arena) -> None:
        session = ClientSession(arena, self._models, self._balancer, self._executor)
        self._sessions.add(session)
        await session.serve(channel)
        self._sessions.remove(session)

    async def _keep_balanced(self) -> None:
        while True:
            await asyncio.sleep(REBALANCE_SECONDS)
            self._rebalance()

    def _rebalance(self) -> None:
        self._balancer.rebalance(time.monotonic(), self._executor.backlog)
        for session in self._sessions:
            session.send_grants()

    def _models_changed(self) -> None:
        self._report()
        self._rebalance()

    def _report(self) -> None:
        report = WorkerReport(
            models=self._models.names,
            load=self._balancer.load,
            queued=self._executor.queued,
            rendered=self._executor.rendered,
            gpu_memory_bytes=0 if self._device == "cpu" else self._backend.gpu_memory(self._device),
            slowest_frame=self._models.slowest_frame,
            warming=self._models.warming,
        )
        self._supervisor.notify(SupervisorApi.report, report)

    def _warn(self, message: str) -> None:
        self._supervisor.notify(SupervisorApi.warn, message)


def _exit_on_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A worker that limped on would leave requests unanswered. A new one is ready in seconds."""
    loop.default_exception_handler(context)
    os._exit(1)


if __name__ == "__main__":
    sys.setswitchinterval(SWITCH_SECONDS)
    connection = Connection()
    connection.handler = Service(connection)
    run_child(connection)
