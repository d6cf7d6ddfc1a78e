"""One member's socket: their hello, the rights it earns them, and the room's updates."""

import asyncio
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from confvfi_server.api.demo.rooms import Member, Presence, Rooms
from confvfi_server.common.errors import HttpError, describe_problems
from confvfi_server.common.names import check_room
from confvfi_server.control import tokens
from confvfi_server.control.events import Event
from confvfi_server.control.relay import Relay
from confvfi_server.host.media_host import MediaHost
from confvfi_server.settings import IceServer

_HELLO_TIMEOUT_S = 5
_REPORT_INTERVAL_S = 0.2
_MESSAGE_INTERVAL_S = 0.02
ADMINS_INVITATION_S = 24 * 3600

_Message = TypeVar("_Message")


class Hello(BaseModel):
    """A browser cannot put a header on a socket, so the token comes in the first message."""

    name: str = ""
    former_name: str = ""  # a nameless guest keeps it through a reconnection
    token: str | None = None
    key: str = Field(min_length=16)


@dataclass(frozen=True)
class Update(Presence):
    follow: str | None = None  # the stream to report on


_HELLO, _UPDATE = TypeAdapter(Hello), TypeAdapter(Update)


class Participant:
    """The server's end of one caller's socket."""

    def __init__(self, relay: Relay, rooms: Rooms, socket: WebSocket) -> None:
        self._relay = relay
        self._rooms = rooms
        self._socket = socket
        self._followed: str | None = None
        self._next_slot = 0
        self._controls_changed = False

    async def run(self, room: str) -> None:
        """Lasts while the member is there. Their stream ends with it."""
        try:
            hello = await asyncio.wait_for(self._receive(_HELLO), _HELLO_TIMEOUT_S)
        except TimeoutError as error:
            raise HttpError(HTTPStatus.REQUEST_TIMEOUT, "No hello came") from error
        grant = self._relay.tokens.check(hello.token)
        grant.require(tokens.join(check_room(room)))
        if self._relay.draining:
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "The server is stopping.")
        expires_at = time.time() + ADMINS_INVITATION_S if grant.admin else grant.expires_at
        member = self._rooms.enter(room, hello.name, hello.key, hello.former_name)
        unsubscribe = self._relay.events.subscribe(partial(self._note, member))
        listening = asyncio.create_task(self._listen(member))
        try:
            await self._socket.send_json(self._welcome(member, expires_at))
            while member.present and time.time() < expires_at:
                await self._report(member)
                with suppress(TimeoutError):
                    await asyncio.wait_for(member.updated.wait(), _REPORT_INTERVAL_S)
            self._rooms.check_not_removed(room, member.id)
        finally:
            unsubscribe()
            listening.cancel()
            await self._leave(member)
            with suppress(asyncio.CancelledError):
                await listening  # raises what ended it

    def _welcome(self, member: Member, expires_at: float) -> dict[str, Any]:
        mint = self._relay.tokens.mint
        rights = [tokens.publish(member.stream), tokens.watch(tokens.whole_room(member.room))]
        token = mint(rights, expires_at)
        return {
            "type": "welcome",
            "id": member.id,
            "name": member.name,
            "stream": member.stream,
            "token": token,
            "invitation": mint([tokens.join(member.room)], expires_at),
            "models": self._relay.models(),
            "ice_servers": [_for_browser(server) for server in self._relay.settings.ice_servers],
        }

    async def _listen(self, member: Member) -> None:
        try:
            while True:
                update = asdict(await self._receive(_UPDATE))
                if (stream := update.pop("follow")) != self._followed:
                    self._followed, self._next_slot = stream, 0
                self._rooms.update(member, Presence(**update))
                await asyncio.sleep(_MESSAGE_INTERVAL_S)  # each one may go out to the whole room
        finally:
            self._rooms.leave(member)

    def _note(self, member: Member, event: Event) -> None:
        self._controls_changed |= event == Event("changed", member.stream)

    async def _report(self, member: Member) -> None:
        if self._controls_changed:
            self._controls_changed = False
            for own in await self._relay.describe([member.stream]):
                await self._socket.send_json({"type": "controls", "controls": asdict(own.controls)})
        if member.updated.is_set():
            member.updated.clear()
            people = [
                {"id": other.id, "stream": other.stream, "name": other.name}
                | asdict(other.presence)
                for other in self._rooms.members(member.room)
            ]
            await self._socket.send_json({"type": "people", "people": people})
        if member.present:
            await self._socket.send_json({"type": "status", **await self._status(member)})

    async def _status(self, member: Member) -> dict[str, Any]:
        """Sent even when empty: it tells the page that the server is still there."""
        name = self._followed or ""
        in_room = any(other.stream == name for other in self._rooms.members(member.room))
        if not in_room or not (found := await self._relay.follow(name, self._next_slot)):
            return {}
        stream, history = found
        if name == self._followed:
            self._next_slot = history.next
        return {"stream": asdict(stream), "slots": history.slots}

    async def _receive(self, shape: TypeAdapter[_Message]) -> _Message:
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(message["code"])
        try:
            return shape.validate_json(message.get("text") or "")
        except ValidationError as error:
            raise HttpError(HTTPStatus.BAD_REQUEST, describe_problems(error.errors())) from error

    async def _leave(self, member: Member) -> None:
        self._rooms.leave(member)
        with suppress(HttpError):
            await self._relay.media_of(member.stream).call(MediaHost.end_stream, member.stream)


def _for_browser(server: IceServer) -> dict[str, str]:
    entry = {"urls": server.url}
    if server.username and server.credential:
        entry |= {"username": server.username, "credential": server.credential.get_secret_value()}
    return entry
