"""The media host: one process's streams and sessions. The front calls it through a `Peer`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Protocol

import cv2
from prometheus_client import Metric

from confvfi.errors import ConfvfiError
from confvfi.pipeline.controls import Mode
from confvfi.workers.client import PoolClient
from confvfi.workers.ipc.rpc import Peer
from confvfi_server.common.errors import HttpError, not_live, too_many
from confvfi_server.common.frames import Codec
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.records import Problem, StreamSummary
from confvfi_server.common.schemas import StreamChange, StreamInfo
from confvfi_server.common.status import History
from confvfi_server.host.entry import Entry
from confvfi_server.host.memory import MemoryTrimmer
from confvfi_server.host.reporting import Reporter
from confvfi_server.host.sessions import Sessions
from confvfi_server.host.shedding import Shedder
from confvfi_server.rtc import wiring
from confvfi_server.rtc.offer import read_offer
from confvfi_server.settings import Settings
from confvfi_server.stream.base import BaseStream
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.stream import Stream


class FrontApi(Protocol):
    """From a media host to the front."""

    async def admit(self, name: str) -> int:
        """Takes the name, and returns the index of its worker."""

    def release(self, name: str) -> None: ...

    def record(self, record: StreamSummary | Problem) -> None: ...

    def update(self, task: int, *values: Any) -> None: ...


@dataclass(frozen=True)
class Answer:
    sdp: str
    session_id: str


class MediaHost:
    def __init__(
        self, settings: Settings, metrics: Metrics, front: Peer[FrontApi], workers: PoolClient
    ) -> None:
        cv2.setNumThreads(1)  # on pictures this small, its threads mostly spin for each other
        self.settings = settings
        self.sessions = Sessions(settings)
        self.streams: dict[str, Entry] = {}
        self.metrics = metrics
        self.listeners: dict[str, Callable[..., None]] = {}  # of tasks that `run` here
        self._trimmer = MemoryTrimmer()
        self._front, self._workers = front, workers
        self._reporter = Reporter(lambda record: front.notify(FrontApi.record, record))
        workers.observers.append(metrics.note_timing)
        self._shedder = Shedder(self._live, settings.budget_ms, metrics)
        metrics.shed.set_function(lambda: sum(stream.video.shed for stream in self._live()))
        metrics.half_open.set_function(lambda: self.sessions.half_open)
        for mode in Mode:
            metrics.streams_in_mode.labels(mode).set_function(partial(self._count, mode))

    async def admit(self, name: str, source: str) -> Entry:
        """Follow it with `open_stream`, and in the end with `release`."""

        def undo(admitted: asyncio.Task[int]) -> None:
            if not admitted.exception():
                self._front.notify(FrontApi.release, name)

        admitted = asyncio.create_task(self._front.call(FrontApi.admit, name))
        try:
            return Entry(name, source, self._workers.open_stream(await asyncio.shield(admitted)))
        except asyncio.CancelledError:
            admitted.add_done_callback(undo)
            raise
        except ConfvfiError as error:  # a checkpoint has gone since the start
            undo(admitted)
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from error

    def open_stream(
        self, entry: Entry, codec: Codec, *, disconnect: Callable[[], None], **details: Any
    ) -> Stream:
        """Opens a stream that is fed RTP."""
        stream = Stream(
            codec, self.settings, entry.worker, self.metrics, disconnect=disconnect, **details
        )
        self.add_stream(entry, stream, disconnect)
        return stream

    def add_stream(self, entry: Entry, stream: BaseStream, disconnect: Callable[[], None]) -> None:
        """`disconnect` is called when the stream fails, or is ended through the API."""
        entry.stream, entry.disconnect = stream, disconnect
        self.streams[entry.name] = entry
        self._reporter.stream_opened(entry)
        self._shedder.streams_changed()

    def release(self, entry: Entry) -> None:
        if not entry.released:
            entry.released = True
            if self.streams.pop(entry.name, None):
                entry.stream.close()
                self._trimmer.stream_ended(*entry.stream.video.stats.size, last=not self.streams)
                self._reporter.stream_ended(entry)
                self._shedder.streams_changed()
            entry.worker.close()
            self._front.notify(FrontApi.release, entry.name)

    async def publish(self, name: str, body: bytes) -> Answer:
        offer = read_offer(body, "sendonly")
        entry = await self.admit(name, "whip")
        session_id, session = self.sessions.open(name)
        session.on_close(partial(self.release, entry))
        self._reporter.session_opened(entry, session, "publisher")
        sdp = await wiring.receive(session, offer, partial(self.open_stream, entry))
        return Answer(sdp, session_id)

    async def watch(self, name: str, variant: Variant, body: bytes) -> Answer:
        if name not in self.streams:
            raise not_live(name, HTTPStatus.CONFLICT, retry_after=1)
        if not isinstance(stream := self.streams[name].stream, Stream):
            raise HttpError(HTTPStatus.NOT_FOUND, f"{name} can be played only from its SFU")
        if stream.viewer_count >= self.settings.max_viewers:
            raise too_many(f"{name} is at its limit of {self.settings.max_viewers} viewers")
        offer = read_offer(body, "recvonly")
        session_id, session = self.sessions.open(name)
        self._reporter.session_opened(self.streams[name], session, "viewer")
        return Answer(await wiring.send(session, offer, stream, variant), session_id)

    async def offer_of(self, name: str, session_id: str) -> str:
        return self.sessions.find(name, session_id).remote_sdp

    async def end_session(self, name: str, session_id: str) -> None:
        await self.sessions.find(name, session_id).end()

    async def end_stream(self, name: str) -> None:
        entry = self._find(name)
        entry.disconnect()
        self.release(entry)

    async def describe(self, name: str) -> StreamInfo:
        return self._find(name).describe()

    async def describe_all(self, names: Iterable[str]) -> list[StreamInfo]:
        """Those of them that are here."""
        return [await self.describe(name) for name in names if name in self.streams]

    async def history(self, name: str, since: int) -> History:
        return self._find(name).stream.history(since)

    async def change(self, name: str, change: StreamChange) -> StreamInfo:
        stream = self._find(name).stream
        stream.configure(change.applied_to(stream.controls))
        return await self.describe(name)

    def set_display_name(self, name: str, display_name: str | None) -> None:
        if name in self.streams:
            self.streams[name].display_name = display_name

    async def run(self, task: Callable[..., Awaitable[None]], number: int) -> None:
        await task(self, partial(self._front.notify, FrontApi.update, number))

    def notify_task(self, listener: str, *values: Any) -> None:
        if listener in self.listeners:
            self.listeners[listener](*values)

    async def report(self) -> tuple[int, list[Metric]]:
        return self.sessions.half_open, list(self.metrics.registry.collect())

    async def close(self) -> None:
        await self.sessions.close()

    def _find(self, name: str) -> Entry:
        if name not in self.streams:
            raise not_live(name)
        return self.streams[name]

    def _live(self) -> list[BaseStream]:
        return [entry.stream for entry in self.streams.values()]

    def _count(self, mode: Mode) -> int:
        return sum(stream.mode is mode for stream in self._live())
