"""Which names are live and where. Every stream is admitted here, whichever process carries it."""

from http import HTTPStatus
from typing import Generic, Protocol, TypeVar

from confvfi.errors import ConfvfiError
from confvfi.workers.pool import WorkerPool
from confvfi.workers.stream import PoolStream
from confvfi_server.common.errors import HttpError, stopping, too_many
from confvfi_server.common.names import check_stream
from confvfi_server.control.events import Event, Events

Host = TypeVar("Host")


class Directory(Generic[Host]):
    def __init__(self, pool: WorkerPool, events: Events, max_streams: int) -> None:
        self.hosts: dict[str, Host] = {}  # by stream, oldest first
        self.draining = False
        self._pool = pool
        self._events = events
        self._max_streams = max_streams
        self._workers: dict[str, PoolStream] = {}

    def check_room_for(self, name: str) -> None:
        if self.draining:
            raise stopping()
        if check_stream(name) in self.hosts:
            raise HttpError(HTTPStatus.CONFLICT, f"Someone is already publishing {name}")
        if len(self.hosts) >= self._max_streams:
            raise too_many(f"The relay is at its limit of {self._max_streams} streams")

    def admit(self, name: str, host: Host) -> PoolStream:
        self.check_room_for(name)
        try:
            self._workers[name] = self._pool.open_stream()
        except ConfvfiError as error:  # a checkpoint has gone since the start
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from error
        self.hosts[name] = host
        self._events.emit(Event("started", name))
        return self._workers[name]

    def release(self, name: str) -> None:
        del self.hosts[name]
        self._workers.pop(name).close()
        self._events.emit(Event("ended", name))


class Desk(Protocol):
    """The directory, as one host sees it."""

    async def admit(self, name: str) -> PoolStream: ...

    def release(self, name: str) -> None: ...


class LocalDesk(Generic[Host]):
    def __init__(self, directory: Directory[Host], host: Host) -> None:
        self._directory = directory
        self._host = host

    async def admit(self, name: str) -> PoolStream:
        return self._directory.admit(name, self._host)

    def release(self, name: str) -> None:
        self._directory.release(name)
