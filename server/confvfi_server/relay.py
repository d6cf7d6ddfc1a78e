"""The streams of one server: it admits, lists, changes and ends them."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from confvfi.errors import ConfvfiError
from confvfi.workers.pool import WorkerPool
from confvfi_server.events import Event, Events
from confvfi_server.frames import Codec
from confvfi_server.listing import StreamChange, StreamInfo
from confvfi_server.metrics import Metrics
from confvfi_server.names import check_stream
from confvfi_server.refusal import Refusal, too_many
from confvfi_server.rtc import wiring
from confvfi_server.rtc.offer import read_offer
from confvfi_server.sessions import Sessions
from confvfi_server.settings import Settings
from confvfi_server.stream import Stream, Variant
from confvfi_server.tokens import Tokens


@dataclass(frozen=True)
class Answer:
    sdp: str
    session_id: str


@dataclass(frozen=True)
class Entry:
    stream: Stream
    source: str
    started_at: float
    disconnect: Callable[[], None]


class Relay:
    def __init__(self, settings: Settings, pool: WorkerPool, metrics: Metrics) -> None:
        self.settings = settings
        self.pool = pool
        self.metrics = metrics
        self.tokens = Tokens(settings.admin_token)
        self.events = Events()
        self.sessions = Sessions(settings)
        self.streams: dict[str, Entry] = {}
        self.on_start: list[Callable[[], Awaitable[object]]] = []
        self.on_close: list[Callable[[], Awaitable[object]]] = []
        self.draining = False
        self.closed = False
        metrics.streams.set_function(lambda: len(self.streams))

    async def start(self) -> None:
        for work in self.on_start:
            await work()

    def drain(self) -> None:
        """From now on no stream starts. Those that are live go on, and take new viewers."""
        if not self.draining:
            self.draining = True
            self.events.emit(Event("draining"))

    async def close(self) -> None:
        if not self.closed:
            self.draining = self.closed = True
            while self.on_close:
                await self.on_close.pop()()
            await self.sessions.close()
            self.events.emit(Event("closed"))

    async def publish(self, name: str, body: bytes) -> Answer:
        self._admit(name)
        self.sessions.check_room_for_one()
        offer = read_offer(body, "sendonly")  # after the limits, whose refusals must be cheap
        session_id, session = self.sessions.open(name)

        def open_stream(codec: Codec, **details: Any) -> Stream:
            stream = self.open_stream(name, codec, **details)
            session.on_close(lambda: self.close_stream(stream))
            return stream

        return Answer(await wiring.receive(session, offer, open_stream), session_id)

    async def watch(self, name: str, variant: Variant, body: bytes) -> Answer:
        if self.closed or name not in self.streams:
            raise Refusal(HTTPStatus.CONFLICT, f"Nobody is publishing {name}", retry_after=1)
        stream = self.streams[name].stream
        if stream.viewer_count >= self.settings.max_viewers:
            raise too_many(f"{name} is at its limit of {self.settings.max_viewers} viewers")
        self.sessions.check_room_for_one()
        offer = read_offer(body, "recvonly")
        session_id, session = self.sessions.open(name)
        return Answer(await wiring.send(session, offer, stream, variant), session_id)

    def open_stream(
        self,
        name: str,
        codec: Codec,
        *,
        has_sound: bool,
        ask_for_key: Callable[[], None],
        disconnect: Callable[[], None],
        source: str = "whip",
    ) -> Stream:
        """`disconnect` is called when the stream fails, or is ended through the API."""
        self._admit(check_stream(name))
        try:
            worker = self.pool.open_stream()
        except ConfvfiError as error:  # a checkpoint has gone since the start
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from error
        stream = Stream(
            codec,
            self.settings,
            worker,
            self.metrics,
            has_sound=has_sound,
            ask_for_key=ask_for_key,
            disconnect=disconnect,
        )
        self.streams[name] = Entry(stream, source, time.time(), disconnect)
        self.events.emit(Event("started", name))
        return stream

    def close_stream(self, stream: Stream) -> None:
        for name in [name for name, entry in self.streams.items() if entry.stream is stream]:
            del self.streams[name]
            stream.close()
            self.events.emit(Event("ended", name))

    def end_stream(self, name: str) -> None:
        entry = self.find(name)
        entry.disconnect()
        self.close_stream(entry.stream)

    def describe(self, name: str) -> StreamInfo:
        entry = self.find(name)
        return StreamInfo(
            **vars(entry.stream.status()),
            name=name,
            source=entry.source,
            started_at=entry.started_at,
            controls=entry.stream.controls,
        )

    def models(self, *, admin: bool = False) -> list[str]:
        """Only an admin may choose a model too slow for calls, which would hold up the others."""
        return list(dict.fromkeys(["auto", self.settings.model, *self.pool.models(slow=admin)]))

    def change(self, name: str, change: StreamChange, *, admin: bool = False) -> StreamInfo:
        stream = self.find(name).stream
        if change.model is not None and change.model not in (models := self.models(admin=admin)):
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"model: choose {', '.join(models)}")
        try:
            stream.configure(replace(stream.controls, **change.model_dump(exclude_none=True)))
        except ConfvfiError as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"model: {error}") from error
        self.events.emit(Event("changed", name))
        return self.describe(name)

    def find(self, name: str) -> Entry:
        if name not in self.streams:
            raise Refusal(HTTPStatus.NOT_FOUND, f"Nobody is publishing {name}")
        return self.streams[name]

    def _admit(self, name: str) -> None:
        if self.draining:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is stopping", retry_after=1)
        if name in self.streams:
            raise Refusal(HTTPStatus.CONFLICT, f"Someone is already publishing {name}")
        if len(self.streams) >= self.settings.max_streams:
            raise too_many(f"The relay is at its limit of {self.settings.max_streams} streams")
