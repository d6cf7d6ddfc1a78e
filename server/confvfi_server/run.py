"""Runs the relay until it is told to stop."""

import asyncio
import os
import socket
from collections.abc import Callable

import uvicorn

from confvfi.errors import ConfvfiError
from confvfi.workers.pool import WorkerPool
from confvfi_server.app import create_app
from confvfi_server.metrics import Metrics
from confvfi_server.relay import Relay
from confvfi_server.settings import Settings


class _Server(uvicorn.Server):
    """Hangs up and stops the workers before uvicorn re-raises the signal that stopped it."""

    def __init__(self, relay: Relay) -> None:
        config = uvicorn.Config(
            create_app(relay),
            log_level="warning",  # an access log would hold session URLs
            lifespan="off",
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._relay = relay

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        await self._relay.close()
        await self._relay.pool.close()


async def run_relay(settings: Settings, say: Callable[[str], None]) -> None:
    """Calls are relayed from the start, and filled once the model is warm."""
    metrics = Metrics()
    pool = WorkerPool(
        settings.model,
        settings.device,
        on_timing=lambda timing: metrics.inference.observe(timing.compute_seconds),
    )
    _check_media_addresses(settings)
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        say(f"confvfi: the demo is at http://{host}:{listener.getsockname()[1]}/")
        server = _Server(Relay(settings, pool, metrics))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await pool.start()
        except ConfvfiError:
            if not server.should_exit:
                server.should_exit = True
                await serving
                raise
        else:
            say("confvfi: ready")
        await serving


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=_family(host))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ConfvfiError(f"cannot listen on {host} port {port}: {cause}") from error


def _check_media_addresses(settings: Settings) -> None:
    for address in map(str, settings.media_addresses):
        try:
            with socket.socket(_family(address), socket.SOCK_DGRAM) as trial:
                trial.bind((address, 0))
        except OSError as error:
            raise ConfvfiError(f"media_addresses: {address} is not this machine's") from error
