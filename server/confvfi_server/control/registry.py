"""The stream registry: which names are live, and where. Every stream is admitted here."""

from http import HTTPStatus

from confvfi.workers.pool import WorkerPool
from confvfi_server.common.errors import HttpError, stopping, too_many
from confvfi_server.common.names import check_stream
from confvfi_server.common.records import Problem, StreamSummary
from confvfi_server.control.events import Event, Events
from confvfi_server.control.journal import Journal
from confvfi_server.processes.host import Admission, Host


class StreamRegistry(Admission):
    def __init__(
        self, pool: WorkerPool, events: Events, journal: Journal, max_streams: int
    ) -> None:
        self.hosts: dict[str, Host] = {}  # by stream, oldest first
        self.draining = False
        self._pool = pool
        self._events, self._journal = events, journal
        self._max_streams = max_streams
        self._workers: dict[str, int] = {}

    def check_admissible(self, name: str) -> None:
        if self.draining:
            raise stopping()
        if check_stream(name) in self.hosts:
            raise HttpError(HTTPStatus.CONFLICT, f"Someone is already publishing {name}")
        if len(self.hosts) >= self._max_streams:
            raise too_many(f"The relay is at its limit of {self._max_streams} streams")

    def admit(self, name: str, host: Host) -> int:
        self.check_admissible(name)
        self.hosts[name], self._workers[name] = host, self._pool.assign()
        self._events.emit(Event("started", name))
        return self._workers[name]

    def release(self, name: str) -> None:
        del self.hosts[name]
        self._pool.unassign(self._workers.pop(name))
        self._events.emit(Event("ended", name))

    def record(self, record: StreamSummary | Problem) -> None:
        self._journal.add(record)

    def names_at(self, host: Host) -> list[str]:
        return [name for name, its_host in self.hosts.items() if its_host is host]
