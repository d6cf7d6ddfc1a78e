"""Lists, inspects, changes and ends streams, and inspects workers."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from confvfi.workers.reports import WorkerStatus
from confvfi_server.api.auth import ADMIN_ONLY, Caller, StreamName
from confvfi_server.api.demo.rooms import Rooms
from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import ROOM_PATTERN, check_stream, room_of
from confvfi_server.common.schemas import StreamChange, StreamInfo
from confvfi_server.common.status import History
from confvfi_server.control.relay import Relay
from confvfi_server.control.tokens import Grant
from confvfi_server.host.media_host import MediaHost

RoomFilter = Annotated[str | None, Query(pattern=ROOM_PATTERN, description="Only this room's")]


def shown_to(caller: Grant, room: str | None, stream: str) -> bool:
    return caller.sees(stream) and room in (None, room_of(stream))


async def streams_for(relay: Relay, caller: Grant, room: str | None) -> list[StreamInfo]:
    return await relay.describe(name for name in relay.streams if shown_to(caller, room, name))


async def _seen(stream: StreamName, caller: Caller) -> str:
    if not caller.sees(check_stream(stream)):
        raise HttpError(HTTPStatus.FORBIDDEN, f"The token may not watch {stream}")
    return stream


async def _controlled(stream: StreamName, caller: Caller) -> str:
    if not caller.controls(check_stream(stream)):
        raise HttpError(HTTPStatus.FORBIDDEN, f"The token may not control {stream}")
    return stream


Seen = Annotated[str, Depends(_seen)]
Controlled = Annotated[str, Depends(_controlled)]


def control_routes(relay: Relay, rooms: Rooms) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["control"])

    @router.get("/streams")
    async def list_streams(caller: Caller, room: RoomFilter = None) -> list[StreamInfo]:
        """The live streams that the caller may watch or publish."""
        return await streams_for(relay, caller, room)

    @router.get("/streams/{stream}")
    async def inspect_stream(name: Seen) -> StreamInfo:
        return await relay.media_of(name).call(MediaHost.describe, name)

    @router.get("/streams/{stream}/history")
    async def stream_history(name: Seen, since: Annotated[int, Query(ge=0)] = 0) -> History:
        """Where the newest output frames came from."""
        return await relay.media_of(name).call(MediaHost.history, name, since)

    @router.patch("/streams/{stream}")
    async def change_stream(name: Controlled, change: StreamChange, caller: Caller) -> StreamInfo:
        """Takes effect at once, and lasts until the stream ends."""
        return await relay.change(name, change, admin=caller.admin)

    @router.delete("/streams/{stream}", status_code=HTTPStatus.NO_CONTENT)
    async def end_stream(name: Controlled) -> None:
        """Disconnects the publisher and the viewers. A demo caller is removed from their room."""
        media = relay.media_of(name)
        if member := rooms.publisher_of(name):
            rooms.remove(member)
        await media.call(MediaHost.end_stream, name)

    @router.get("/models")
    async def list_models(caller: Caller) -> list[str]:
        """The models that the caller may give a stream."""
        return relay.models(admin=caller.admin)

    @router.get("/workers", dependencies=[ADMIN_ONLY])
    async def list_workers() -> list[WorkerStatus]:
        return relay.pool.status()

    return router
