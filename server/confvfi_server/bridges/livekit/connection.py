"""The bridge's connections to a room."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import ClassVar, TypeVar

from livekit import rtc

from confvfi_server.bridges.attempt import Attempt
from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.livekit.room_service import RoomService
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive
from confvfi_server.bridges.web import Web, farewell
from confvfi_server.settings.bridges import LiveKitConfig

T = TypeVar("T")
_CLOSED = "The room has closed"
_OPTIONS = rtc.RoomOptions(auto_subscribe=False, dynacast=True)

logging.getLogger("livekit").setLevel(logging.CRITICAL)  # it logs a healthy call's every step


async def uninterrupted(call: Awaitable[T]) -> T:
    """The SDK's calls cannot be cancelled: it ends the process over a join that is abandoned."""
    task = asyncio.ensure_future(call)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.shield(asyncio.gather(task, return_exceptions=True))


async def join(room: rtc.Room, url: str, token: str, cleanup: AsyncExitStack) -> None:
    cleanup.push_async_callback(farewell, room.disconnect)
    try:
        await uninterrupted(room.connect(url, token, _OPTIONS))
    except rtc.ConnectError as error:
        raise BridgeError(Cause.REFUSED, f"Cannot join the room: {error}") from None


def end_with(room: rtc.Room, attempt: Attempt) -> None:
    """A fresh connection is simpler than the SDK's own recovery, and as quick."""

    def end(reason: int | None = None) -> None:
        if reason in (rtc.DisconnectReason.ROOM_DELETED, rtc.DisconnectReason.ROOM_CLOSED):
            attempt.end(NotLive(_CLOSED))
        else:
            attempt.end(BridgeError(Cause.DISCONNECTED, "The server hung up or fell silent"))

    _on_loss(room, end, attempt.cleanup)


def _on_loss(room: rtc.Room, callback: Callable[[], None], cleanup: AsyncExitStack) -> None:
    for event in ("reconnecting", "disconnected"):
        room.on(event, callback)
        cleanup.callback(room.off, event, callback)


class Listener:
    """The hidden participant through which one process receives all of a room's cameras."""

    _shared: ClassVar[dict[tuple[str, str], "Listener"]] = {}

    def __init__(self, config: LiveKitConfig, room: str, key: tuple[str, str]) -> None:
        self._room, self._key = rtc.Room(), key
        self._users = 0
        self._cleanup = AsyncExitStack()
        self._joined = asyncio.create_task(self._join(config, room))
        _on_loss(self._room, self._retire, self._cleanup)

    @classmethod
    async def room_for(cls, attempt: Attempt, config: LiveKitConfig, room: str) -> rtc.Room:
        """It stays in the room for as long as any attempt that asked."""
        key = config.model_dump_json(), room
        listener = cls._shared[key] = cls._shared.get(key) or cls(config, room, key)
        listener._users += 1
        attempt.cleanup.push_async_callback(listener._release)
        end_with(listener._room, attempt)
        await uninterrupted(listener._joined)
        return listener._room

    async def _join(self, config: LiveKitConfig, room: str) -> None:
        if not await RoomService(config, Web(self._cleanup)).rooms(room):
            raise NotLive(_CLOSED)  # joining would open it again
        await join(self._room, config.url, tokens.for_listener(config, room), self._cleanup)

    def _retire(self) -> None:
        if self._shared.get(self._key) is self:
            del self._shared[self._key]

    async def _release(self) -> None:
        self._users -= 1
        if not self._users:
            self._retire()
            await self._cleanup.aclose()
