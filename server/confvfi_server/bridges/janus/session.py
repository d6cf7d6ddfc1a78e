"""Janus's HTTP API: one session, its long poll, and handles on the VideoRoom plugin."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from confvfi_server.bridges.progress import BridgeError, Cause, NotLive
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import JanusConfig
from confvfi_server.settings.urls import below, shown

Json = dict[str, Any]

_POLL_TIMEOUT_SECONDS = 40  # Janus ends an idle poll after 30
_REPLY_SECONDS = 10
_CORE_CAUSES = {403: Cause.BAD_SECRET, 405: Cause.BAD_SECRET, 458: Cause.DISCONNECTED}
_ROOM_CAUSES = {426: Cause.NO_SUCH_ROOM, 432: Cause.FULL, 433: Cause.BAD_SECRET}
_NO_SUCH_FEED = 428


class JanusSession:
    def __init__(self, config: JanusConfig, web: Web) -> None:
        self._url = self._root = config.url
        self._web = web
        given = {"apisecret": config.api_secret, "token": config.token}
        self._credentials = {key: value.get_secret_value() for key, value in given.items() if value}
        self._awaited: dict[str, asyncio.Future[Json]] = {}

    async def open(self, cleanup: AsyncExitStack) -> None:
        created = await self._post(self._root, self._request("create"))
        self._url = below(self._root, str(created["data"]["id"]))
        cleanup.push_async_callback(
            self._web.farewell, "POST", self._url, json=self._request("destroy")
        )

    async def attach(self, cleanup: AsyncExitStack) -> int:
        request = self._request("attach", plugin="janus.plugin.videoroom")
        handle: int = (await self._post(self._url, request))["data"]["id"]
        cleanup.push_async_callback(
            self._web.farewell, "POST", below(self._url, str(handle)), json=self._request("detach")
        )
        return handle

    async def notify(self, handle: int, body: Json) -> None:
        """Send the plugin a request, whose reply comes through `listen`."""
        await self._post(below(self._url, str(handle)), self._request("message", body=body))

    async def ask(self, handle: int, body: Json, jsep: Json | None = None) -> str:
        """Returns the SDP that comes with the reply, if any. `listen` must be running."""
        request = self._request("message", body=body, **({"jsep": jsep} if jsep else {}))
        reply = self._awaited[request["transaction"]] = asyncio.get_running_loop().create_future()
        try:
            await self._post(below(self._url, str(handle)), request)
            event = await asyncio.wait_for(reply, _REPLY_SECONDS)
        except TimeoutError:
            raise BridgeError(Cause.UNREACHABLE, "Janus did not reply in time") from None
        finally:
            del self._awaited[request["transaction"]]
        _room_data(self._checked(event))
        return str(event.get("jsep", {}).get("sdp", ""))

    async def listen(self, handle: int, hear: Callable[[Json], None]) -> None:
        """Pass on what the plugin says to `handle`, for ever. Polling keeps the session alive."""
        while True:
            query = self._credentials | {"maxev": "10"}
            events = await self._web.json(
                "GET", self._url, params=query, timeout=_POLL_TIMEOUT_SECONDS
            )
            for event in events if isinstance(events, list) else [self._checked(events)]:
                if reply := self._awaited.get(event.get("transaction", "")):
                    if not reply.done():
                        reply.set_result(event)
                elif event.get("sender") == handle and "plugindata" in event:
                    hear(_room_data(event))
                elif event["janus"] == "timeout" or event.get("sender") == handle:
                    raise BridgeError(Cause.DISCONNECTED, "Janus ended the session")

    def _request(self, verb: str, **fields: Any) -> Json:
        return {"janus": verb, "transaction": secrets.token_hex(8), **self._credentials, **fields}

    async def _post(self, url: str, request: Json) -> Json:
        reply = self._checked(await self._web.json("POST", url, json=request))
        if "plugindata" in reply:  # the plugin turns some requests down at once
            _room_data(reply)
        return reply

    def _checked(self, reply: Any) -> Json:
        if not isinstance(reply, dict) or "janus" not in reply:
            raise BridgeError(Cause.WRONG_URL, f"{shown(self._root)} is not Janus's HTTP API")
        if error := reply.get("error"):
            cause = _CORE_CAUSES.get(error["code"], Cause.REFUSED)
            raise BridgeError(cause, f"Janus says: {error['reason']}")
        return reply


def _room_data(event: Json) -> Json:
    data: Json = event["plugindata"]["data"]
    if (code := data.get("error_code")) == _NO_SUCH_FEED:
        raise NotLive("The source has left")
    if code:
        raise BridgeError(_ROOM_CAUSES.get(code, Cause.REFUSED), f"Janus says: {data['error']}")
    return data
