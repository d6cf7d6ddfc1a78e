"""The live feed: server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from confvfi_server.api.auth import Caller
from confvfi_server.api.streams import RoomFilter, shown_to, streams_for
from confvfi_server.common.errors import too_many
from confvfi_server.control.events import Event
from confvfi_server.control.relay import Relay
from confvfi_server.control.tokens import Grant

STATUS_INTERVAL = 0.5
MOST_LISTENERS = 256
MOST_UNSENT = 1024


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def feed_routes(relay: Relay) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["control"])

    @router.get("/events", response_class=EventStream)
    async def events(caller: Caller, room: RoomFilter = None) -> EventStream:
        """`status` twice a second; `started`, `changed`, `ended`, `draining`, `closed` at once."""
        if len(relay.events) >= MOST_LISTENERS:
            raise too_many(f"The feed is at its limit of {MOST_LISTENERS} listeners")
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return EventStream(_feed(relay, caller, room), headers=headers)

    return router


async def _feed(relay: Relay, caller: Grant, room: str | None) -> AsyncIterator[bytes]:
    unsent: asyncio.Queue[Event] = asyncio.Queue(MOST_UNSENT)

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
                yield _message("status", await _status(relay, caller, room))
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


def _message(kind: str, data: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), to_json(data))
