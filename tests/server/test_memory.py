import asyncio
import gc
import weakref

import pytest

from confvfi_server.host import memory
from tests.workers.helpers import until


@pytest.fixture(autouse=True)
def no_other_collections(monkeypatch):
    monkeypatch.setattr(memory, "DELAY", memory.DELAY // 6)
    gc.disable()
    yield
    gc.enable()


async def test_the_last_stream_is_freed_in_an_idle_relay(rig):
    publisher = await rig.publish()
    await until(lambda: rig.metric("frames_in_total"))
    stream = weakref.ref(rig.relay.media.streams["a"].stream)
    await rig.http.delete(publisher.location)
    await until(lambda: not stream(), seconds=10)


@pytest.mark.parametrize(("size", "trims"), [((1920, 1080), 0), ((3840, 2160), 1)])
async def test_only_a_large_stream_is_worth_a_pause_of_other_calls(monkeypatch, size, trims):
    calls = []
    monkeypatch.setattr(memory, "DELAY", 0)
    monkeypatch.setattr(memory, "_trim", lambda: calls.append(size))
    memory.MemoryTrimmer().stream_ended(*size, last=False)
    await asyncio.sleep(0.01)
    assert len(calls) == trims
