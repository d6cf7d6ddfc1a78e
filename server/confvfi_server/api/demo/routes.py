"""The call page, the dashboard, and the socket that joins someone to a room."""

from contextlib import suppress
from importlib.resources import files

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.responses import HTMLResponse

from confvfi_server.api.demo.participant import Participant
from confvfi_server.api.demo.rooms import Rooms
from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import check_room
from confvfi_server.control.relay import Relay


def room_routes(relay: Relay, rooms: Rooms) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def new_room() -> HTMLResponse:
        return _page("index.html")

    @router.get("/r/{room}")
    def named_room(room: str) -> HTMLResponse:
        check_room(room)
        return _page("index.html")

    @router.get("/dashboard")
    def dashboard() -> HTMLResponse:
        return _page("dashboard.html")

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
