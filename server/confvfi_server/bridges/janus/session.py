"""One session of Janus's API, and its handles on the VideoRoom plugin."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any

from pydantic import SecretStr

from confvfi_server.bridges.janus.transports import REPLY_SECONDS, Json, Transport, open_transport
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive
from confvfi_server.bridges.web import Web, farewell
from confvfi_server.settings.bridges import JanusConfig
from confvfi_server.settings.urls import shown

_CORE_CAUSES = {403: Cause.BAD_SECRET, 405: Cause.BAD_SECRET, 458: Cause.DISCONNECTED}
_ROOM_CAUSES = {426: Cause.NO_SUCH_ROOM, 432: Cause.FULL, 433: Cause.BAD_SECRET}
_NO_SUCH_FEED = 428


class JanusSession:
    """Call `open` first. The session ends with the `cleanup` given there."""

    _transport: Transport

    def __init__(self, config: JanusConfig, web: Web) -> None:
        self._config = config
        self._web = web
        self._envelope = revealed(apisecret=config.api_secret, token=config.token)
        self._awaited: dict[str, asyncio.Future[Json]] = {}

    async def open(self, cleanup: AsyncExitStack, number: int | None = None) -> None:
        """With a `number`, it takes the place of any session that has it."""
        self._transport = await open_transport(self._config.url, self._web, cleanup)
        if number:
            await self.evict(number)
        created = await self._send("create", **({"id": number} if number else {}))
        self._envelope["session_id"] = created["data"]["id"]
        cleanup.push_async_callback(farewell, self._send, "destroy")

    async def evict(self, number: int) -> None:
        """End another session, if there is one of that number."""
        await farewell(self._send, "destroy", session_id=number)

    async def attach(self, cleanup: AsyncExitStack) -> int:
        handle: int = (await self._send("attach", plugin="janus.plugin.videoroom"))["data"]["id"]
        cleanup.push_async_callback(farewell, self._send, "detach", handle_id=handle)
        return handle

    async def send(self, handle: int, body: Json, **fields: Any) -> Json:
        """Returns the plugin's reply if it gives one at once. Else that comes through `listen`."""
        reply = await self._send("message", handle_id=handle, body=body, **fields)
        return _room_data(reply) if "plugindata" in reply else {}

    async def ask(self, handle: int, body: Json, jsep: Json | None = None) -> str:
        """Returns the SDP that comes with the reply, if any. `listen` must be running."""
        transaction = secrets.token_hex(8)
        reply = self._awaited[transaction] = asyncio.get_running_loop().create_future()
        try:
            await self.send(
                handle, body, transaction=transaction, **({"jsep": jsep} if jsep else {})
            )
            event = await asyncio.wait_for(reply, REPLY_SECONDS)
        except TimeoutError:
            raise BridgeError(Cause.UNREACHABLE, "Janus did not reply in time") from None
        finally:
            del self._awaited[transaction]
        _room_data(event)
        return str(event.get("jsep", {}).get("sdp", ""))

    async def listen(self, handle: int = 0, hear: Callable[[Json], None] = lambda _: None) -> None:
        """Keep the session alive for ever, and pass on what the plugin says to `handle`."""
        while True:
            events = await self._transport.events(self._request("keepalive"))
            for event in map(self._checked, events):
                if reply := self._awaited.get(event.get("transaction", "")):
                    if not reply.done():
                        reply.set_result(event)
                elif event.get("sender") == handle and "plugindata" in event:
                    hear(_room_data(event))
                elif event["janus"] == "timeout" or event.get("sender") == handle:
                    raise BridgeError(Cause.DISCONNECTED, "Janus ended the session")

    def _request(self, verb: str, **fields: Any) -> Json:
        return {"janus": verb, "transaction": secrets.token_hex(8), **self._envelope, **fields}

    async def _send(self, verb: str, **fields: Any) -> Json:
        return self._checked(await self._transport.send(self._request(verb, **fields)))

    def _checked(self, reply: Any) -> Json:
        if not isinstance(reply, dict) or "janus" not in reply:
            raise BridgeError(Cause.WRONG_URL, f"{shown(self._config.url)} is not Janus's API")
        if error := reply.get("error"):
            cause = _CORE_CAUSES.get(error["code"], Cause.REFUSED)
            raise BridgeError(cause, f"Janus says: {error['reason']}")
        return reply


def revealed(**given: SecretStr | None) -> Json:
    return {key: secret.get_secret_value() for key, secret in given.items() if secret}


def room_request(config: JanusConfig, room: int | str, verb: str, **fields: object) -> Json:
    """The plugin looks for a token in the body, and never sees the one around it."""
    entry = revealed(pin=config.pin, token=config.room_token or config.token)
    return {"request": verb, "room": room, **entry, **fields}


def _room_data(event: Json) -> Json:
    data: Json = event["plugindata"]["data"]
    if (code := data.get("error_code")) == _NO_SUCH_FEED:
        raise NotLive("The source has left")
    if code:
        raise BridgeError(_ROOM_CAUSES.get(code, Cause.REFUSED), f"Janus says: {data['error']}")
    return data
