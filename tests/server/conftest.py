import httpx
import pytest

from confvfi_server.app import create_app
from confvfi_server.metrics import Metrics
from confvfi_server.relay import Relay
from confvfi_server.settings import Settings
from tests.server.clients import Publisher, Viewer
from tests.workers.helpers import fake_pool


class Rig:
    """A relay on a cross-fading model, and the clients made for it."""

    def __init__(self, **settings):
        settings = Settings(media_addresses=["127.0.0.1"], **settings)
        self.relay = Relay(settings, fake_pool(), Metrics())
        transport = httpx.ASGITransport(create_app(self.relay))
        self.http = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8080")
        self.clients = []

    def client(self, kind, **options):
        self.clients.append(kind(self.http, **options))
        return self.clients[-1]

    async def publish(self, name="a", **options):
        return await self.client(Publisher, **options).connect(f"/whip/{name}")

    async def watch(self, name="a", **options):
        return await self.client(Viewer, **options).connect(f"/whep/{name}")

    def metric(self, name, **labels):
        return self.relay.metrics.registry.get_sample_value(f"confvfi_{name}", labels)


@pytest.fixture
async def rig(request):
    """Its model is cold. Settings come from an indirect parameter."""
    rig = Rig(**getattr(request, "param", {}))
    yield rig
    for client in rig.clients:
        await client.peer.close()
    await rig.relay.close()
    await rig.relay.pool.close()


@pytest.fixture
async def warm(rig):
    await rig.relay.pool.start()
    return rig
