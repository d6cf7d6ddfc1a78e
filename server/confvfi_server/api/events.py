"""The live feed: server-sent events."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from confvfi_server.api.auth import Caller
from confvfi_server.api.streams import RoomFilter, shown_to, streams_for
from confvfi_server.common.errors import too_many
from confvfi_server.control.events import Event
from confvfi_server.control.relay import Relay
from confvfi_server.control.tokens import Grant

STATUS_INTERVAL = 0.5
MAX_LISTENERS = 256
MAX_UNSENT = 1024
_MIN_STATUS_BYTES = 512  # a client that reads nothing shows only once its buffer is full

Client = tuple[str, Grant]  # by address and token


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Listeners:
    """The open feeds. At the limit, the client that has the most loses its oldest."""

    def __init__(self) -> None:
        self._open: dict[asyncio.Event, Client] = {}

    def make_room(self) -> None:
        while len(self._open) >= MAX_LISTENERS:
            [(greediest, count)] = Counter(self._open.values()).most_common(1)
            if count == 1:
                raise too_many(f"The feed is at its limit of {MAX_LISTENERS} listeners")
            oldest = next(feed for feed, client in self._open.items() if client == greediest)
            del self._open[oldest]
            oldest.set()

    @contextmanager
    def add(self, client: Client) -> Iterator[asyncio.Event]:
        """The event is set when the feed must end."""
        displaced = asyncio.Event()
        self._open[displaced] = client
        try:
            yield displaced
        finally:
            self._open.pop(displaced, None)


def feed_routes(relay: Relay) -> APIRouter:
    listeners = Listeners()
    router = APIRouter(prefix="/api/v1", tags=["control"])

    @router.get("/events", response_class=EventStream)
    async def events(request: Request, caller: Caller, room: RoomFilter = None) -> EventStream:
        """`status` twice a second; `started`, `changed`, `ended`, `draining`, `closed` at once."""

        async def feed() -> AsyncIterator[bytes]:
            address = request.client.host if request.client else ""
            with listeners.add((address, caller)) as displaced:
                async with aclosing(_feed(relay, caller, room)) as messages:
                    async for message in messages:
                        if displaced.is_set():
                            return
                        yield message

        listeners.make_room()
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventStream(feed(), headers=headers)

    return router


async def _feed(relay: Relay, caller: Grant, room: str | None) -> AsyncGenerator[bytes]:
    unsent: asyncio.Queue[Event] = asyncio.Queue(MAX_UNSENT)

    def note(event: Event) -> None:
        if event.stream is None or shown_to(caller, room, event.stream):
            with suppress(asyncio.QueueFull):  # a stalled reader catches up from the next status
                unsent.put_nowait(event)

    unsubscribe = relay.events.subscribe(note)
    try:
        status_due, closed = 0.0, relay.closed
        while time.time() < caller.expires_at and not closed:
            if time.monotonic() >= status_due:
                status_due = time.monotonic() + STATUS_INTERVAL
                yield _message("status", await _status(relay, caller, room), _MIN_STATUS_BYTES)
            try:
                event = await asyncio.wait_for(unsent.get(), status_due - time.monotonic())
            except TimeoutError:
                continue
            closed = event.kind == "closed"
            yield _message(event.kind, {"stream": event.stream} if event.stream else {})
    finally:
        unsubscribe()


async def _status(relay: Relay, caller: Grant, room: str | None) -> dict[str, object]:
    return {
        "streams": await streams_for(relay, caller, room),
        "workers": relay.pool.status() if caller.admin else [],
        "draining": relay.draining,
    }


def _message(kind: str, data: object, size: int = 0) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), to_json(data).ljust(size))
