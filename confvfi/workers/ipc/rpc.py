"""Typed calls between two of our own processes, in both directions, so pickle is safe.

A call names its method as `Api.method`, and mypy checks the arguments and the result against it.
"""

import asyncio
import itertools
import logging
import pickle
import socket
import struct
from collections.abc import Awaitable, Callable
from enum import IntEnum, auto
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

from confvfi.errors import ConfvfiError

log = logging.getLogger(__name__)

Api = TypeVar("Api", covariant=True)
P = ParamSpec("P")
T = TypeVar("T")

_HEADER = struct.Struct("!IBQ")  # the body's length, the kind of message, and the call's number


class _Kind(IntEnum):
    NOTIFY = auto()
    CALL = auto()
    CANCEL = auto()
    REPLY = auto()


class Peer(Protocol[Api]):
    """Whoever implements `Api`, in this process or another."""

    def notify(
        self, method: Callable[Concatenate[Api, P], None], /, *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Runs a plain method, and waits for nothing."""

    async def call(
        self,
        method: Callable[Concatenate[Api, P], Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Awaits a method. If cancelled, it waits until that has wound up too."""


class LocalPeer(Generic[Api]):
    """A `Peer` in this process."""

    def __init__(self, handler: Api) -> None:
        self._handler = handler

    def notify(self, method: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
        getattr(self._handler, method.__name__)(*args, **kwargs)

    async def call(self, method: Callable[..., Awaitable[T]], /, *args: Any, **kwargs: Any) -> T:
        result: T = await getattr(self._handler, method.__name__)(*args, **kwargs)
        return result


class Connection(asyncio.Protocol):
    """A `Peer` at the other end of a socket, whose own calls go to `handler`.

    Errors of the `expected` kind reach the caller. Others are logged where they happen.
    A call raises `lost` if the other process has gone.
    """

    def __init__(
        self,
        handler: object = None,
        expected: type[Exception] = ConfvfiError,
        lost: type[Exception] = ConnectionResetError,
    ) -> None:
        self.handler = handler
        self.closed = asyncio.Event()
        self._expected, self._lost = expected, lost
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._numbers = itertools.count()
        self._replies: dict[int, asyncio.Future[tuple[Exception | None, Any]]] = {}
        self._serving: dict[int, asyncio.Task[Any]] = {}

    async def open(self, connected: socket.socket) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=connected)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        self.connection_lost(None)

    def notify(self, method: Callable[..., None], /, *args: Any, **kwargs: Any) -> None:
        self._send(_Kind.NOTIFY, 0, (method.__name__, args, kwargs))

    async def call(self, method: Callable[..., Awaitable[T]], /, *args: Any, **kwargs: Any) -> T:
        if self._transport is None:
            raise self._lost
        number = next(self._numbers)
        self._send(_Kind.CALL, number, (method.__name__, args, kwargs))
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        result: T
        try:
            error, result = await asyncio.shield(reply)
        except asyncio.CancelledError:
            self._send(_Kind.CANCEL, number, None)
            await asyncio.shield(reply)
            raise
        if error:
            raise error
        return result

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= _HEADER.size:
            length, kind, number = _HEADER.unpack_from(received)
            if len(received) < (end := _HEADER.size + length):
                break
            body = pickle.loads(received[_HEADER.size : end])
            del received[:end]
            try:
                self._dispatch(kind, number, body)
            except Exception as error:  # one stream's trouble must not end the connection
                context = {"message": "A message from another process failed", "exception": error}
                asyncio.get_running_loop().call_exception_handler(context)

    def connection_lost(self, error: Exception | None) -> None:
        self._transport = None
        for task in self._serving.values():
            task.cancel()
        while self._replies:
            self._replies.popitem()[1].set_result((self._lost(), None))
        self.closed.set()

    def _send(self, kind: _Kind, number: int, body: object) -> None:
        if self._transport and not self._transport.is_closing():
            data = pickle.dumps(body)
            self._transport.write(_HEADER.pack(len(data), kind, number) + data)

    def _dispatch(self, kind: int, number: int, body: Any) -> None:
        match kind:
            case _Kind.NOTIFY:
                self._invoke(*body)
            case _Kind.CALL:
                task = self._serving[number] = asyncio.create_task(self._invoke(*body))
                task.add_done_callback(partial(self._reply, number, body[0]))
            case _Kind.CANCEL if number in self._serving:
                self._serving[number].cancel()
            case _Kind.REPLY:
                self._replies.pop(number).set_result(body)

    def _invoke(self, method: str, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        return getattr(self.handler, method)(*args, **kwargs)

    def _reply(self, number: int, method: str, task: asyncio.Task[Any]) -> None:
        del self._serving[number]
        error = self._lost() if task.cancelled() else task.exception()
        if error and not isinstance(error, (self._expected, self._lost)):
            log.error("%s failed", method, exc_info=error)
            error = RuntimeError(f"{method} failed in another process")
        self._send(_Kind.REPLY, number, (error, None if error else task.result()))
