"""Runs the relay until it is told to stop."""

import asyncio
import gc
import logging
import os
import resource
import signal
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import FrameType

import uvicorn

from confvfi.errors import ConfvfiError
from confvfi.workers.pool import WorkerPool
from confvfi_server.api.app import create_app
from confvfi_server.api.connections import HttpConnection
from confvfi_server.api.services import Services
from confvfi_server.common.metrics import Metrics
from confvfi_server.control.relay import Relay
from confvfi_server.processes.group import default_processes
from confvfi_server.rtc.addresses import check_addresses, family
from confvfi_server.settings import Settings

log = logging.getLogger(__name__)

OPEN_FILES = 65_536  # every session has a socket on each address, and the usual limit is 1024
_TICKS_PER_SECOND = 10
_MAX_UNSENT_BYTES = 16 * 1024


class Server(uvicorn.Server):
    """SIGTERM drains, and a second signal or Ctrl-C stops at once."""

    def __init__(self, relay: Relay) -> None:
        settings = relay.settings
        self.services = Services(relay)
        app = create_app(self.services)
        config = uvicorn.Config(
            app,
            http=HttpConnection,
            log_config=None,
            access_log=False,  # it would hold session URLs
            server_header=False,
            lifespan="off",
            timeout_graceful_shutdown=2,
            ws_max_size=4096,
            ws_ping_interval=3,
            ws_ping_timeout=5,
            ssl_certfile=settings.tls_cert,
            ssl_keyfile=settings.tls_key,
        )
        try:
            config.load()
        except OSError as error:
            cause = "not a PEM pair" if isinstance(error, ssl.SSLError) else error.strerror
            raise ConfvfiError(f"cannot use tls_cert and tls_key: {cause}") from error
        super().__init__(config)
        self.app = app
        self._relay = relay
        self._stop_by: float | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM and self._stop_by is None:
            self._stop_by = time.monotonic() + self._relay.settings.drain_s
        else:
            super().handle_exit(sig, frame)

    async def on_tick(self, counter: int) -> bool:
        if self._stop_by is not None:
            await self.services.drain()
            self.should_exit |= not self._relay.streams or time.monotonic() >= self._stop_by
        if counter % _TICKS_PER_SECOND == 0:
            for connection in self._http_connections():
                connection.close_if_stalled(time.monotonic())
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self.services.close()  # first, so that event feeds end and their connections close
        for connection in self._http_connections():
            if connection.waits_for_client:
                connection.transport.abort()
        await super().shutdown(sockets)
        await self._relay.pool.close()

    def _http_connections(self) -> list[HttpConnection]:
        """WebSockets are left out: their pings find a client that has stalled."""
        return [each for each in self.server_state.connections if isinstance(each, HttpConnection)]


async def run_relay(
    settings: Settings, pool: WorkerPool, warming: Awaitable[None], say: Callable[[str], None]
) -> None:
    """Calls are relayed from the start, and filled once the model is warm."""
    if settings.log_format == "json":
        log.setLevel(logging.INFO)
        say = log.info
    _allow_many_sockets()
    check_addresses(settings)
    relay = Relay(settings, pool, Metrics(), settings.media_processes or default_processes())
    server = Server(relay)
    server.app.openapi()  # it is kept: made on request, it would stall calls for 0.1 s
    gc.freeze()  # or each full collection would walk the imported libraries while calls wait
    with _listen(settings.host, settings.port) as listener:
        say(f"confvfi: the demo is at {settings.url(listener.getsockname()[1])}/")
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await asyncio.gather(server.services.start(), warming)
        except ConfvfiError:
            if not server.should_exit:
                server.should_exit = True
                await serving
                raise
        else:
            say("confvfi: ready")
        await serving


def _allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    with suppress(ValueError):  # macOS has a ceiling below its hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        everywhere = host == "::"
        listener = socket.create_server(
            (host, port), family=family(host), dualstack_ipv6=everywhere
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise ConfvfiError(f"cannot listen on {host} port {port}: {cause}") from error
    # Connections inherit it. Without it, each reply's body waits 40 ms for its headers' ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Or the kernel would take megabytes for a client that reads nothing, and hide that.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _MAX_UNSENT_BYTES)
    return listener
