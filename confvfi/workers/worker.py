"""The supervisor of one worker process."""

import logging
import socket
from collections import Counter
from functools import cached_property

from confvfi.workers.ipc.rpc import Connection, Peer
from confvfi.workers.ipc.supervisor import Supervisor
from confvfi.workers.protocol import ControlApi, ModelKey, SupervisorApi, WorkerReport
from confvfi.workers.reports import ProcessState, WorkerStatus

log = logging.getLogger(__name__)

HANG_SECONDS = 3.0
LOADING_SECONDS = 30.0  # importing a model's library can hold the interpreter for many seconds
FATAL_WARM_UPS = 2  # after which it is given up, for the other streams' sake


class Worker(Supervisor, SupervisorApi):
    heartbeat_seconds = 0.25

    def __init__(self, index: int, backend: str, device: str, ladder: list[str]) -> None:
        super().__init__(f"the worker on {device}", "confvfi.workers.service.main")
        self.index, self.device = index, device
        self.streams = 0
        self._backend, self._ladder = backend, ladder
        self._process: Peer[ControlApi] = Connection()
        self._report = WorkerReport()
        self._rendered_before = 0
        self._deaths: Counter[ModelKey] = Counter()  # by the warm-up that was running

    @cached_property
    def _doorway(self) -> tuple[socket.socket, socket.socket]:
        """Acts as a listening socket with no address, which outlasts each process."""
        return socket.socketpair(type=socket.SOCK_DGRAM)

    @property
    def address(self) -> int:
        """A descriptor through which clients connect. Child processes may inherit it."""
        return self._doorway[0].fileno()

    @property
    def ready(self) -> bool:
        return self.state is ProcessState.READY and self.silence < HANG_SECONDS

    def status(self) -> WorkerStatus:
        report = self._report
        return WorkerStatus(
            index=self.index,
            device=self.device,
            pid=self.pid,
            state=self.state,
            models=list(report.models),
            streams=self.streams,
            load=report.load,
            queued=report.queued,
            rendered=self._rendered_before + report.rendered,
            restarts=self.restarts,
            gpu_memory_bytes=report.gpu_memory_bytes,
        )

    async def close(self) -> None:
        await super().close()
        for end in vars(self).pop("_doorway", ()):
            end.close()

    def report(self, report: WorkerReport) -> None:
        if (survived := self._report.warming) and survived != report.warming:
            del self._deaths[survived]
        self._report = report

    def warn(self, message: str) -> None:
        log.warning("%s", message)

    def _descriptors(self) -> list[int]:
        return [self._doorway[1].fileno()]

    def _connect(self) -> Connection:
        self._process = connection = Connection(self)
        return connection

    async def _set_up(self) -> None:
        broken = {key for key, deaths in self._deaths.items() if deaths >= FATAL_WARM_UPS}
        await self._process.call(
            ControlApi.start, self._backend, self.device, self._ladder, broken, *self._descriptors()
        )

    async def _heartbeat(self) -> None:
        await self._process.call(ControlApi.heartbeat)

    def _hang_seconds(self) -> float:
        report = self._report
        loading = report.warming and report.warming.model not in report.models
        return (LOADING_SECONDS if loading else HANG_SECONDS) + 10 * report.slowest_frame

    def _on_exit(self) -> None:
        if self._report.warming:
            self._deaths[self._report.warming] += 1
        self._rendered_before += self._report.rendered
        self._report = WorkerReport()
