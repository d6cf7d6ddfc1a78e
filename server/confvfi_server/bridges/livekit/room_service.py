"""The two questions that the bridge asks of the server's API."""

from typing import Any

from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.progress import BridgeError, Cause
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import LiveKitConfig
from confvfi_server.settings.urls import below, shown

Json = dict[str, Any]


class RoomService:
    def __init__(self, config: LiveKitConfig, web: Web) -> None:
        self._config, self._web = config, web

    async def rooms(self, *names: str) -> list[str]:
        """Those of `names` that exist, or with no names all."""
        reply = await self._call("ListRooms", {"names": names}, roomList=True)
        return [room["name"] for room in reply.get("rooms", ())]

    async def participants(self, room: str) -> list[Json]:
        reply = await self._call("ListParticipants", {"room": room}, roomAdmin=True, room=room)
        return list(reply.get("participants", ()))

    async def _call(self, method: str, body: Json, **grants: object) -> Json:
        url = self._config.url
        url = "http" + url[2:] if url.startswith("ws") else url
        headers = {"Authorization": f"Bearer {tokens.for_api(self._config, **grants)}"}
        target = below(url, f"twirp/livekit.RoomService/{method}")
        reply = await self._web.json("POST", target, json=body, headers=headers)
        if not isinstance(reply, dict):
            raise BridgeError(Cause.WRONG_URL, f"{shown(url)} is not a LiveKit server")
        return reply
