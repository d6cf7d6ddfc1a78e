import asyncio
import time
from contextlib import nullcontext

import httpx
import pytest

from confvfi_server.common.metrics import Metrics
from confvfi_server.control.collectors import MergedMetrics
from confvfi_server.control.relay import Relay
from confvfi_server.processes.process_host import ProcessHost
from confvfi_server.server import Server, _listen
from confvfi_server.settings import Settings
from tests.server.clients import Publisher, Viewer
from tests.workers.helpers import fake_pool, until

ADMIN = "the-admin-token-of-these-tests"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def configured(**settings):
    return pytest.mark.parametrize("rig", [settings], indirect=True, ids=[""])


def both_layouts(**settings):
    """Runs a test in one process, and again over two media processes."""
    layouts = [settings | {"media_processes": count} for count in (1, 2)]
    return pytest.mark.parametrize("rig", layouts, indirect=True, ids=["one", "several"])


class Rig:
    """A relay on a cross-fading model, and the clients made for it."""

    def __init__(self, **settings):
        settings = Settings(**{"media_addresses": ["127.0.0.1"]} | settings)
        self.relay = Relay(settings, fake_pool(), Metrics(), settings.media_processes or 1)
        self.server = Server(self.relay)
        self.http = self.holding(ADMIN if settings.admin_token else None)
        self.clients, self.serving = [], None

    def holding(self, token):
        """An HTTP client that sends this token."""
        transport = httpx.ASGITransport(self.server.config.app)
        headers = bearer(token) if token else {}
        return httpx.AsyncClient(
            transport=transport, base_url="http://127.0.0.1:8080", headers=headers
        )

    def token(self, *scopes, life=600):
        return self.relay.tokens.mint(scopes, time.time() + life)

    async def listen(self):
        """Serves on a real port too, for other programs, and returns its host:port."""
        listener = _listen("127.0.0.1", 0)
        self.server.capture_signals = nullcontext  # they are pytest's
        self.serving = asyncio.create_task(self.server.serve([listener]))
        await until(lambda: self.server.started)
        await self.server.services.start()
        return f"127.0.0.1:{listener.getsockname()[1]}"

    async def close(self):
        for client in self.clients:
            await client.peer.close()
        if self.serving:
            self.server.should_exit = True
            await self.serving
        await self.server.services.close()
        await self.relay.pool.close()

    def client(self, kind, **options):
        self.clients.append(kind(self.http, **options))
        return self.clients[-1]

    async def publish(self, name="a", **options):
        return await self.client(Publisher, **options).connect(f"/whip/{name}")

    async def watch(self, name="a", **options):
        return await self.client(Viewer, **options).connect(f"/whep/{name}")

    def metric(self, name, **labels):
        samples = (
            sample for family in MergedMetrics(self.relay).collect() for sample in family.samples
        )
        return next((s.value for s in samples if s[:2] == (f"confvfi_{name}", labels)), None)


@pytest.fixture
async def rig(request, monkeypatch):
    """Its model is cold. Settings come from an indirect parameter."""
    rig = Rig(**getattr(request, "param", {}))
    if rig.relay.settings.media_processes:
        monkeypatch.setattr(ProcessHost, "heartbeat_seconds", 0.1)  # which brings their metrics
        await rig.relay.start()
    yield rig
    await rig.close()


@pytest.fixture
async def warm(rig):
    await rig.relay.pool.start()
    return rig
