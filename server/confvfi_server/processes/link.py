"""Calls between the front process and one media process, in both directions."""

import asyncio
import itertools
import logging
import pickle
import socket
import struct
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from confvfi_server.common.errors import HttpError

log = logging.getLogger(__name__)

_LENGTH = struct.Struct("!I")


def lost() -> HttpError:
    return HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "A media process was lost", retry_after=1)


class Link(asyncio.Protocol):
    """Each end uses the methods of the other's `servant`. Both ends are ours, so pickle is safe."""

    def __init__(self) -> None:
        self.servant: object = None
        self.closed = asyncio.Event()
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._numbers = itertools.count()
        self._calls: dict[int, tuple[asyncio.Future[Any], Callable[..., None] | None]] = {}
        self._serving: dict[int, asyncio.Task[Any]] = {}

    async def open(self, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        self._transport, _ = await loop.create_unix_connection(lambda: self, sock=connection)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        self.connection_lost(None)

    def tell(self, method: str, *arguments: object) -> None:
        """Runs a plain method over there, and waits for nothing."""
        self._send("_on_tell", method, arguments)

    async def call(
        self, method: str, *arguments: object, notify: Callable[..., None] | None = None
    ) -> Any:
        """Awaits a method over there. If cancelled, it waits until that has wound up too."""
        if self._transport is None:
            raise lost()
        number, reply = next(self._numbers), asyncio.get_running_loop().create_future()
        self._calls[number] = reply, notify
        self._send("_on_call", number, method, arguments, notify is not None)
        try:
            error, result = await asyncio.shield(reply)
        except asyncio.CancelledError:
            self._send("_on_cancel", number)
            await asyncio.shield(reply)
            raise
        if error:
            raise error
        return result

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(received)[0]
            if len(received) < end:
                break
            handler, contents = pickle.loads(received[_LENGTH.size : end])
            del received[:end]
            getattr(self, handler)(*contents)

    def connection_lost(self, error: Exception | None) -> None:
        self._transport = None
        for task in self._serving.values():
            task.cancel()
        for number in list(self._calls):
            self._on_reply(number, lost(), None)
        self.closed.set()

    def _send(self, handler: str, *contents: object) -> None:
        if self._transport and not self._transport.is_closing():
            data = pickle.dumps((handler, contents))
            self._transport.write(_LENGTH.pack(len(data)) + data)

    def _on_tell(self, method: str, arguments: tuple[object, ...]) -> None:
        try:
            getattr(self.servant, method)(*arguments)
        except Exception:  # one stream's trouble must not end the link
            log.exception("%s failed", method)

    def _on_call(
        self, number: int, method: str, arguments: tuple[object, ...], notifies: bool
    ) -> None:
        options = {"notify": partial(self._send, "_on_news", number)} if notifies else {}
        work = getattr(self.servant, method)(*arguments, **options)
        self._serving[number] = asyncio.create_task(work)
        self._serving[number].add_done_callback(partial(self._reply, number, method))

    def _on_cancel(self, number: int) -> None:
        if task := self._serving.get(number):
            task.cancel()

    def _reply(self, number: int, method: str, task: asyncio.Task[Any]) -> None:
        del self._serving[number]
        error = lost() if task.cancelled() else task.exception()
        if error and not isinstance(error, HttpError):
            log.error("%s failed", method, exc_info=error)
            error = RuntimeError(f"{method} failed in another process")
        self._send("_on_reply", number, error, None if error else task.result())

    def _on_news(self, number: int, *news: object) -> None:
        if notify := self._calls[number][1]:
            notify(*news)

    def _on_reply(self, number: int, error: Exception | None, result: object) -> None:
        self._calls.pop(number)[0].set_result((error, result))


class Proxy:
    """Stands in for the other end's servant, whose methods are all awaited."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._link.call, method)
