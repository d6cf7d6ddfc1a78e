"""The call page, the dashboard, and a room's lobby, invitations and socket."""

import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, Path, Query, WebSocket, WebSocketDisconnect
from fastapi.responses import HTMLResponse

from confvfi_server.api.auth import ADMIN_ONLY, Caller
from confvfi_server.api.demo.participant import ADMINS_INVITATION_S, Participant
from confvfi_server.api.demo.rooms import Rooms
from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import ROOM_PATTERN, check_room
from confvfi_server.control import tokens
from confvfi_server.control.relay import Relay

RoomName = Annotated[str, Path(json_schema_extra={"pattern": ROOM_PATTERN})]
Lifetime = Annotated[int, Query(ge=1, le=366 * 24 * 3600)]


@dataclass(frozen=True)
class Lobby:
    people: list[str]


@dataclass(frozen=True)
class Invitation:
    path: str  # it follows the relay's address
    expires_at: int | None  # None when tokens are off


def room_routes(relay: Relay, rooms: Rooms) -> APIRouter:
    router = APIRouter(tags=["demo"])

    @router.get("/", include_in_schema=False)
    def new_room() -> HTMLResponse:
        return _page("index.html")

    @router.get("/r/{room}", include_in_schema=False)
    def named_room(room: str) -> HTMLResponse:
        check_room(room)
        return _page("index.html")

    @router.get("/dashboard", include_in_schema=False)
    def dashboard() -> HTMLResponse:
        return _page("dashboard.html")

    @router.get("/api/v1/rooms/{room}")
    async def inspect_room(room: RoomName, caller: Caller) -> Lobby:
        """Who is there, for someone who may join."""
        caller.require(tokens.join(check_room(room)))
        return Lobby([member.name for member in rooms.members(room)])

    @router.post("/api/v1/rooms/{room}/invitations", dependencies=[ADMIN_ONLY])
    async def invite(room: RoomName, expires_in_s: Lifetime = ADMINS_INVITATION_S) -> Invitation:
        expires_at = int(time.time()) + expires_in_s
        token = relay.tokens.mint([tokens.join(check_room(room))], expires_at)
        return Invitation(tokens.invitation_path(room, token), expires_at if token else None)

    # A socket does not count against a browser's six connections to one origin.
    @router.websocket("/api/v1/rooms/{room}")
    async def join(socket: WebSocket, room: str) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await Participant(relay, rooms, socket).run(room)
            except HttpError as refusal:
                reply = {"type": "refusal", "status": refusal.status, "reason": str(refusal)}
                await socket.send_json(reply)
            await socket.close()

    return router


def _page(name: str) -> HTMLResponse:
    return HTMLResponse(files("confvfi_demo").joinpath("static", name).read_bytes())
