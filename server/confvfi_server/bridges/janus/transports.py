"""Janus's two ways of carrying a session: HTTP with a long poll, and a WebSocket."""

import asyncio
import json
import logging
import time
from contextlib import AsyncExitStack, suppress
from typing import Any, Protocol

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.typing import Subprotocol

from confvfi_server.bridges.progress import BridgeError, Cause
from confvfi_server.bridges.web import Web, root_certificates, unreachable
from confvfi_server.settings.urls import below, shown

Json = dict[str, Any]

REPLY_SECONDS = 10
_POLL_TIMEOUT_SECONDS = 40  # Janus ends an idle poll after 30
_KEEPALIVE_SECONDS = 10
_CLOSE_SECONDS = 1
_SILENT = logging.Logger(__name__, logging.WARNING)  # websockets logs whole messages


class Transport(Protocol):
    """Carries one session."""

    async def send(self, request: Json) -> Any:
        """Returns Janus's first reply to it, which may be a mere acknowledgement."""

    async def events(self, keepalive: Json) -> list[Any]:
        """Waits a while for events. Calling it keeps alive the session of that request."""


async def open_transport(url: str, web: Web, cleanup: AsyncExitStack) -> Transport:
    if url.startswith("http"):
        return _Http(url, web)
    try:
        socket = await connect(
            url,
            subprotocols=[Subprotocol("janus-protocol")],
            ssl=root_certificates() if url.startswith("wss") else None,
            proxy=None,
            close_timeout=_CLOSE_SECONDS,
            max_size=None,  # a list of all rooms
            logger=_SILENT,
        )
    except OSError as error:
        raise unreachable(url, error) from None
    except WebSocketException:
        raise BridgeError(Cause.WRONG_URL, f"{shown(url)} is not Janus's WebSocket") from None
    transport = _WebSocket(url, socket)
    cleanup.push_async_callback(transport.close)
    return transport


class _Http:
    def __init__(self, url: str, web: Web) -> None:
        self._url, self._web = url, web

    async def send(self, request: Json) -> Any:
        return await self._web.json("POST", self._path(request), json=request)

    async def events(self, keepalive: Json) -> list[Any]:
        query = {key: keepalive[key] for key in keepalive.keys() & {"apisecret", "token"}}
        events = await self._web.json(
            "GET",
            self._path(keepalive),
            params=query | {"maxev": 10},
            timeout=_POLL_TIMEOUT_SECONDS,
        )
        return events if isinstance(events, list) else [events]

    def _path(self, request: Json) -> str:
        ids = [str(request[key]) for key in ("session_id", "handle_id") if key in request]
        return below(self._url, "/".join(ids)) if ids else self._url


class _WebSocket:
    """Janus ends the session when the socket closes, so a killed relay leaves nothing behind."""

    def __init__(self, url: str, socket: ClientConnection) -> None:
        self._url, self._socket = url, socket
        self._replies: dict[str, asyncio.Queue[Json]] = {}
        self._events: asyncio.Queue[Json] = asyncio.Queue()
        self._reader = asyncio.create_task(self._read())
        self._keepalive_at = 0.0

    async def send(self, request: Json) -> Any:
        reply = self._replies[request["transaction"]] = asyncio.Queue()
        try:
            with suppress(WebSocketException):  # the reader has ended too
                await self._socket.send(json.dumps(request))
            if message := await self._next(reply, REPLY_SECONDS):
                return message
            raise unreachable(self._url, TimeoutError())
        finally:
            del self._replies[request["transaction"]]

    async def events(self, keepalive: Json) -> list[Any]:
        if time.monotonic() >= self._keepalive_at:
            self._keepalive_at = time.monotonic() + _KEEPALIVE_SECONDS
            return [await self.send(keepalive)]
        event = await self._next(self._events, _KEEPALIVE_SECONDS)
        return [event] if event else []

    async def close(self) -> None:
        await self._socket.close()
        await self._reader

    async def _read(self) -> None:
        with suppress(WebSocketException, ValueError, LookupError, TypeError):  # or not Janus
            async for text in self._socket:
                message = json.loads(text)
                reply = message["janus"] != "event" and self._replies.get(
                    message.get("transaction")
                )
                (reply or self._events).put_nowait(message)

    async def _next(self, queue: asyncio.Queue[Json], seconds: float) -> Json | None:
        message = asyncio.create_task(queue.get())
        try:
            waited = [message, self._reader]
            await asyncio.wait(waited, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if self._reader.done():
                raise BridgeError(Cause.DISCONNECTED, "Janus closed its WebSocket")
            return message.result() if message.done() else None
        finally:
            message.cancel()
