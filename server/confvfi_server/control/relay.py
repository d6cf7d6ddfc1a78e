"""The front of one server: it applies the limits, and finds the host of each stream."""

from collections.abc import Iterable
from http import HTTPStatus

from confvfi.errors import ConfvfiError
from confvfi.workers.ipc.rpc import Peer
from confvfi.workers.pool import WorkerPool
from confvfi_server.common.errors import HttpError, not_live, too_many
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.schemas import StreamChange, StreamInfo
from confvfi_server.common.status import History
from confvfi_server.control.events import Event, Events
from confvfi_server.control.journal import Journal
from confvfi_server.control.registry import StreamRegistry
from confvfi_server.control.tokens import Tokens
from confvfi_server.host.media_host import Answer, MediaHost
from confvfi_server.host.sessions import no_such_session
from confvfi_server.processes.group import HostGroup
from confvfi_server.processes.host import Host, LocalHost
from confvfi_server.settings import Settings
from confvfi_server.stream.egress.channel import Variant


class Relay:
    def __init__(
        self, settings: Settings, pool: WorkerPool, metrics: Metrics, media_processes: int = 1
    ) -> None:
        self.settings = settings
        self.pool = pool
        self.metrics = metrics
        self.tokens = Tokens(settings.admin_token)
        self.events = Events()
        self.journal = Journal(metrics)
        self.registry = StreamRegistry(pool, self.events, self.journal, settings.max_streams)
        self.streams = self.registry.hosts
        self.hosts = HostGroup(media_processes, self.registry, settings, metrics, pool)
        self.closed = False
        metrics.streams.set_function(lambda: len(self.streams))

    @property
    def draining(self) -> bool:
        return self.registry.draining

    @property
    def media(self) -> MediaHost:
        """The streams and sessions of a relay that runs in one process."""
        [host] = self.hosts
        assert isinstance(host, LocalHost)
        return host.local

    async def start(self) -> None:
        await self.hosts.start()

    async def drain(self) -> None:
        """From now on no stream starts. Those that are live go on, and take new viewers."""
        if not self.draining:
            self.registry.draining = True
            self.events.emit(Event("draining"))

    async def close(self) -> None:
        if not self.closed:
            self.registry.draining = self.closed = True
            await self.hosts.close()
            self.events.emit(Event("closed"))

    async def publish(self, name: str, body: bytes) -> Answer:
        self.registry.check_admissible(name)  # before the offer is read: refusals must be cheap
        await self._check_half_open()
        with self.hosts.least_busy() as host:
            host.note_offer()
            return await host.media.call(MediaHost.publish, name, body)

    async def watch(self, name: str, variant: Variant, body: bytes) -> Answer:
        if self.closed or not (host := self.streams.get(name)):
            raise not_live(name, HTTPStatus.CONFLICT, retry_after=1)
        await self._check_half_open()
        host.note_offer()
        return await host.media.call(MediaHost.watch, name, variant, body)

    def media_of(self, name: str) -> Peer[MediaHost]:
        if name not in self.streams:
            raise not_live(name)
        return self.streams[name].media

    async def offer_of(self, name: str, session_id: str) -> str:
        return await self._sessions_of(name).call(MediaHost.offer_of, name, session_id)

    async def end_session(self, name: str, session_id: str) -> None:
        await self._sessions_of(name).call(MediaHost.end_session, name, session_id)

    async def describe(self, names: Iterable[str]) -> list[StreamInfo]:
        """In their order, leaving out any that end meanwhile."""
        wanted = list(names)
        parts = await self.hosts.gather(
            lambda host: host.media.call(MediaHost.describe_all, wanted)
        )
        found = {info.name: info for part in parts for info in part}
        return [found[name] for name in wanted if name in found]

    async def follow(self, name: str, since: int) -> tuple[StreamInfo, History] | None:
        """None unless it is live and its host answers soon."""

        async def look(host: Host) -> tuple[StreamInfo, History]:
            info = await host.media.call(MediaHost.describe, name)
            return info, await host.media.call(MediaHost.history, name, since)

        found = await self.hosts.gather(look, self.streams[name]) if name in self.streams else []
        return next(iter(found), None)

    def models(self, *, admin: bool = False) -> list[str]:
        """Only an admin may choose a model too slow for calls, which would hold up the others."""
        return list(dict.fromkeys(["auto", self.settings.model, *self.pool.models(slow=admin)]))

    async def change(self, name: str, change: StreamChange, *, admin: bool = False) -> StreamInfo:
        media = self.media_of(name)
        self.check_change(change, admin=admin)
        changed = await media.call(MediaHost.change, name, change)
        self.events.emit(Event("changed", name))
        return changed

    def set_display_name(self, name: str, display_name: str | None) -> None:
        """Does nothing unless the stream is live."""
        if host := self.streams.get(name):
            host.media.notify(MediaHost.set_display_name, name, display_name)

    def check_change(self, change: StreamChange, *, admin: bool) -> None:
        if (model := change.model) is None:
            return
        if model not in (choices := self.models(admin=admin)):
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"model: choose {', '.join(choices)}")
        try:
            self.pool.config.ladder(self.pool.config.devices[0], model)
        except ConfvfiError as error:
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"model: {error}") from error

    async def _check_half_open(self) -> None:
        limit = self.settings.max_half_open
        if self.hosts.half_open >= limit:
            await self.hosts.refresh()
        if self.hosts.half_open >= limit:
            raise too_many(f"The relay is at its limit of {limit} sessions yet to connect")

    def _sessions_of(self, name: str) -> Peer[MediaHost]:
        if name not in self.streams:
            raise no_such_session()
        return self.streams[name].media
