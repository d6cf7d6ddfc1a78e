import asyncio

import httpx
import pytest

from confvfi.timeline import TICKS_PER_MS
from confvfi.timeline.delay import Delay
from confvfi.workers.pool import WorkerPool
from confvfi_server.api.app import create_app
from confvfi_server.api.services import Services
from confvfi_server.common.metrics import Metrics
from confvfi_server.control.relay import Relay
from confvfi_server.settings import Settings
from tests.bridges.browsing import STRICT
from tests.bridges.janus_users import ADDRESS
from tests.bridges.livekit_server import LiveKit
from tests.bridges.servers import MediaMtx
from tests.workers.helpers import soon

PATIENCE = 60
HEADROOM = 200 * TICKS_PER_MS


class Sidecar:
    """A relay with the shipped model, which stays cold until `warm_up`."""

    def __init__(self, **settings):
        settings = Settings(**{"budget_ms": 1000} | settings)
        pool = WorkerPool(workers=1, device="cpu")
        self.relay = Relay(settings, pool, Metrics(), settings.media_processes or 1)
        self.services = Services(self.relay)
        transport = httpx.ASGITransport(create_app(self.services))
        self.http = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8080")

    async def warm_up(self):
        await self.relay.pool.start()

    async def make(self, config):
        response = await self.http.post("/api/v1/bridges", json=config)
        assert response.status_code == 201, response.text
        return response.json()["name"]

    async def delete(self, name):
        assert (await self.http.delete(f"/api/v1/bridges/{name}")).status_code == 204

    async def status(self, name, when=lambda status: True):
        give_up = soon(PATIENCE)
        while not when(status := (await self.http.get(f"/api/v1/bridges/{name}")).json()):
            assert soon(0) < give_up, str(status)
            await asyncio.sleep(0.05)
        return status

    async def in_state(self, name, state):
        return await self.status(name, lambda status: status["state"] == state)

    async def copying(self, name, *sources):
        expected = dict.fromkeys(map(str, sources), "live")
        return await self.status(
            name, lambda status: {c["source"]: c["state"] for c in status["copies"]} == expected
        )

    async def error_of(self, config):
        """The cause and message of a bridge's first failure."""
        name = await self.make(config)
        status = await self.status(name, lambda status: status["last_error"])
        await self.delete(name)
        assert status["state"] == "retrying"
        return status["last_error"]["cause"], status["last_error"]["message"]

    def metric(self, name, **labels):
        return self.relay.metrics.registry.get_sample_value(f"confvfi_{name}", labels)


@pytest.fixture
def headroom(monkeypatch):
    """The model seems slower than it is, so the delay also covers a loaded machine's stalls."""
    note = Delay.note_cost

    def padded(self, cost, now, *, first):
        note(self, cost + HEADROOM * first, now, first=first)

    monkeypatch.setattr(Delay, "note_cost", padded)


@pytest.fixture
def media_address(request):
    return ADDRESS if "janus" in request.fixturenames else "127.0.0.1"


@pytest.fixture
async def sidecars(media_address):
    made = []

    async def make(**settings):
        made.append(Sidecar(media_addresses=[media_address], **settings))
        await made[-1].services.start()
        return made[-1]

    yield make
    for sidecar in made:
        await sidecar.services.close()
        await sidecar.relay.pool.close()


@pytest.fixture
async def sidecar(sidecars):
    return await sidecars()


@pytest.fixture
async def mediamtx(tmp_path):
    server = await MediaMtx(tmp_path).start()
    yield server
    server.kill()


@pytest.fixture
async def livekit(tmp_path):
    server = await LiveKit(tmp_path).start()
    yield server
    server.close()


@pytest.fixture
async def peers():
    """Takes clients, and hangs them up after the test."""
    clients = []
    yield lambda client: clients.append(client) or client
    for client in clients:
        await client.peer.close()


@pytest.fixture
async def spawn():
    processes = []

    async def start(*command):
        quiet = asyncio.subprocess.DEVNULL
        processes.append(
            await asyncio.create_subprocess_exec(*map(str, command), stdin=quiet, stdout=quiet)
        )
        return processes[-1]

    yield start
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.fixture
def report():
    """Prints each figure, and fails at the end for those that missed."""
    missed = []

    def note(name, value, target, lenient):
        print(f"{name}: {value:.2f} (target {target})")
        limit = target if STRICT else lenient
        if not (value >= limit if lenient < target else value <= limit):
            missed.append(name)

    yield note
    assert not missed
