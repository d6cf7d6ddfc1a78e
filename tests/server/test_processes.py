"""One relay over two media processes."""

import asyncio
import os
import signal
from http import HTTPStatus

import psutil
import pytest

from confvfi_server.common.errors import HttpError
from confvfi_server.processes import process_host
from tests.bridges.test_api import plain
from tests.e2e.conftest import serving
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import configured
from tests.workers.helpers import until


async def listing(rig):
    return {stream["name"]: stream for stream in (await rig.http.get("/api/v1/streams")).json()}


async def flowing(*viewers):
    seen = [len(viewer.frames) for viewer in viewers]
    await until(lambda: all(len(v.frames) > n + 2 for v, n in zip(viewers, seen, strict=True)))


@configured(media_processes=2, budget_ms=400, max_streams=3, max_half_open=2, peer_timeout_s=60)
async def test_streams_and_bridges_are_spread_behind_one_api(rig):
    address = await rig.listen()
    await rig.relay.pool.start()
    first, _ = await asyncio.gather(rig.publish("a"), rig.publish("b"))
    assert rig.relay.streams["a"] is not rig.relay.streams["b"]
    await until(lambda: not rig.relay.hosts.half_open)
    viewers = [await rig.watch("a"), await rig.watch("b")]
    while any(s["frames"]["interpolated"] < 5 for s in (await listing(rig)).values()):  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await flowing(*viewers)
    assert "confvfi_viewers 2.0" in (await rig.http.get("/metrics")).text
    assert rig.metric("streams") == rig.metric("streams_in_mode", mode="filling") == 2
    assert [(s["model"], s["viewers"]) for s in (await listing(rig)).values()] == [("fast", 1)] * 2
    assert "interpolated" in (await rig.http.get("/api/v1/streams/b/history")).json()["slots"]
    changed = await rig.http.patch("/api/v1/streams/b", json={"fps": 20, "model": "fast"})
    assert changed.json()["controls"]["fps"] == 20

    bridge = {"kind": "whep-whip", "source": f"http://{address}/whep/a", "name": "copy"}
    await rig.http.post("/api/v1/bridges", json=bridge | {"sink": f"http://{address}/whip/c"})
    while "limit of 3 streams" not in (await rig.http.get("/api/v1/bridges/copy")).text:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    assert (await rig.http.delete("/api/v1/bridges/copy")).status_code == 204
    assert set(await listing(rig)) == {"a", "b"}
    rtp = plain()
    made = [await rig.http.post("/api/v1/bridges", json=rtp) for _ in range(2)]
    assert [response.status_code for response in made] == [201, 409]

    offer = await rig.client(Publisher).offer()
    assert (await rig.http.post("/whip/a", content=offer, headers=SDP)).status_code == 409
    assert (await rig.http.post("/whip/c", content="v=0", headers=SDP)).status_code == 400
    await until(lambda: not rig.relay.hosts.half_open)
    offer = await rig.client(Viewer).offer()
    idle = [await rig.http.post(f"/whep/{name}", content=offer, headers=SDP) for name in "aba"]
    assert [response.status_code for response in idle] == [201, 201, 429]

    assert (await rig.http.get(first.location)).status_code == 204
    assert (await rig.http.delete(first.location)).status_code == 200
    assert list(await listing(rig)) == ["b"]
    await rig.relay.close()
    await until(lambda: all(viewer.peer.connectionState == "closed" for viewer in viewers))


@configured(media_processes=2)
async def test_a_process_that_dies_or_hangs_ends_only_its_streams_and_is_replaced(rig, monkeypatch):
    for host in rig.relay.hosts:
        os.kill(host.pid, signal.SIGTERM)  # which is left to the front
    await rig.publish("safe")
    viewer = await rig.watch("safe")
    [doomed] = [host for host in rig.relay.hosts if host is not rig.relay.streams["safe"]]
    for restarts, fate in enumerate((signal.SIGKILL, signal.SIGSTOP), start=1):
        await rig.publish("doomed")
        await flowing(await rig.watch("doomed"))
        await rig.http.get("/metrics")
        pid, counted = doomed.pid, rig.metric("frames_in_total")
        monkeypatch.setattr(process_host, "HANG_SECONDS", 3)
        os.kill(pid, fate)
        assert list(await listing(rig)) == ["safe"]
        await until(lambda: "doomed" not in rig.relay.streams)
        monkeypatch.undo()
        assert rig.metric("frames_in_total") >= counted
        assert rig.metric("viewers") == rig.relay.pool.status()[0].streams == 1
        await flowing(viewer)
        await until(lambda: doomed.up)
        assert rig.metric("media_restarts_total") == restarts
        assert not psutil.pid_exists(pid)


@configured(media_processes=2, budget_ms=400)
async def test_media_processes_find_a_worker_that_was_replaced(warm):
    await warm.publish("a")
    await warm.watch("a")
    for restarts in (0, 1):
        await until(lambda: warm.relay.pool.status()[0].restarts == restarts)  # noqa: B023
        made = warm.metric("inference_seconds_count")
        await until(lambda: warm.relay.pool.ready and warm.metric("inference_seconds_count") > made)  # noqa: B023
        os.kill(warm.relay.pool.status()[0].pid, signal.SIGKILL)
    assert warm.metric("batch_size_count") == warm.metric("inference_seconds_count")
    assert not warm.relay.pool.counts  # no frame passed through the front


def test_nothing_outlives_a_server_that_is_killed():
    with serving(env={"CONFVFI_MEDIA_PROCESSES": "2", "CONFVFI_WORKERS": "1"}) as server:
        children = psutil.Process(server.pid).children(recursive=True)
        assert len(children) == 3
        server.kill()
        # They share its output, which ends when the last of them has gone.
        assert server.communicate(timeout=60)[0] == ""


async def test_an_admission_that_is_cancelled_frees_its_name(rig):
    admission = asyncio.create_task(rig.relay.media.admit("a", "whip"))
    await asyncio.sleep(0)
    admission.cancel()
    with pytest.raises(HttpError) as refusal:
        await rig.relay.media.admit("a", "whip")
    assert refusal.value.status == HTTPStatus.CONFLICT
    await until(lambda: not rig.relay.streams)
    await rig.relay.media.admit("a", "whip")
    assert rig.relay.pool.status()[0].streams == 1
