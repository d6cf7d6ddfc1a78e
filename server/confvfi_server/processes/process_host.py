"""The supervisor of one media process. When that dies or hangs, its streams end."""

from contextlib import suppress
from http import HTTPStatus

from prometheus_client import Metric

from confvfi.workers.ipc.rpc import Connection, Peer
from confvfi.workers.ipc.supervisor import Supervisor
from confvfi.workers.pool import WorkerPool
from confvfi.workers.reports import ProcessState
from confvfi_server.common.errors import HttpError
from confvfi_server.common.records import Problem, ProblemCause
from confvfi_server.host.media_host import MediaHost
from confvfi_server.processes.child import Bootstrap
from confvfi_server.processes.host import Admission, Host
from confvfi_server.processes.sums import add_up, lasting
from confvfi_server.settings import Settings

HEARTBEAT_SECONDS = 1.0
HANG_SECONDS = 5.0


class ProcessLost(HttpError):
    def __init__(self) -> None:
        super().__init__(HTTPStatus.SERVICE_UNAVAILABLE, "A media process was lost", retry_after=1)


class ProcessHost(Supervisor, Host):
    heartbeat_seconds = HEARTBEAT_SECONDS

    def __init__(self, admission: Admission, settings: Settings, pool: WorkerPool) -> None:
        Supervisor.__init__(self, "a media process", Bootstrap.__module__)
        Host.__init__(self, admission)
        self.media = self._connect()
        self._settings, self._pool = settings, pool
        self._half_open = 0
        self._retired: list[Metric] = []  # counts from the processes before this one

    @property
    def up(self) -> bool:
        return self.state is ProcessState.READY and self.silence < HEARTBEAT_SECONDS

    @property
    def half_open(self) -> int:
        """At most: some may have connected since the last report."""
        return self._half_open

    def note_offer(self) -> None:
        self._half_open += 1

    async def refresh(self) -> None:
        asked = self.pid
        half_open, metrics = await self.media.call(MediaHost.report)
        if self.pid == asked:
            self._half_open, self.metrics = half_open, add_up(self._retired, metrics)

    async def close(self) -> None:
        if self.up:
            with suppress(HttpError):
                await Host.close(self)
        await Supervisor.close(self)

    def _descriptors(self) -> list[int]:
        return self._pool.addresses

    def _connect(self) -> Connection:
        self._connection = Connection(self, expected=HttpError, lost=ProcessLost)
        return self._connection

    async def _set_up(self) -> None:
        child: Peer[Bootstrap] = self._connection
        child.notify(Bootstrap.start, self._settings, self._pool.config, self._descriptors())
        self.media = self._connection
        await self.refresh()

    async def _heartbeat(self) -> None:
        await self.refresh()

    def _hang_seconds(self) -> float:
        return HANG_SECONDS

    def _on_exit(self) -> None:
        self._half_open = 0
        self.metrics = self._retired = lasting(self.metrics)
        for name in self._admission.names_at(self):
            self.record(Problem(ProblemCause.PROCESS_LOST, "Its media process died or hung", name))
            self.release(name)
