"""One relay over two media processes."""

import asyncio
import os
import signal
import socket
from http import HTTPStatus

import psutil
import pytest

from confvfi.workers.mailbox import Layout
from confvfi.workers.reports import Miss
from confvfi_server.common.errors import HttpError
from confvfi_server.control.events import Events
from confvfi_server.control.registry import Directory, LocalDesk
from confvfi_server.processes import hosts, shelf
from confvfi_server.processes.borrower import KEPT_PER_STREAM, Borrower
from confvfi_server.processes.lender import Lender
from confvfi_server.processes.link import Link
from confvfi_server.processes.shelf import Shelf
from tests.bridges.test_api import plain
from tests.e2e.conftest import serving
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import configured
from tests.workers.helpers import fake_pool, flat, soon, until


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
    await until(lambda: not rig.relay.fleet.half_open)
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
    await until(lambda: not rig.relay.fleet.half_open)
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
    await rig.relay.start()
    for host in rig.relay.fleet.hosts:
        os.kill(host.pid, signal.SIGTERM)  # which is left to the front
    await rig.publish("safe")
    viewer = await rig.watch("safe")
    [doomed] = [host for host in rig.relay.fleet.hosts if host is not rig.relay.streams["safe"]]
    for restarts, fate in enumerate((signal.SIGKILL, signal.SIGSTOP), start=1):
        await rig.publish("doomed")
        await flowing(await rig.watch("doomed"))
        await rig.http.get("/metrics")
        pid, counted = doomed.pid, rig.metric("frames_in_total")
        monkeypatch.setattr(hosts, "BEATS_TO_HANG", 3)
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


def test_nothing_outlives_a_server_that_is_killed():
    with serving(env={"CONFVFI_MEDIA_PROCESSES": "2", "CONFVFI_WORKERS": "1"}) as server:
        children = psutil.Process(server.pid).children(recursive=True)
        assert len(children) == 3
        server.kill()
        # They share its output, which ends when the last of them has gone.
        assert server.communicate(timeout=60)[0] == ""


@pytest.fixture
async def borrower(monkeypatch):
    """Both ends in this process, with a shelf for ten small pictures."""
    monkeypatch.delattr(os, "memfd_create", raising=False)  # as in conda's Python
    monkeypatch.setattr(shelf, "CAPACITY", 10 * Layout.of(flat(0)).room)
    memory, front, back = shelf.shared_memory(), Link(), Link()
    async with fake_pool() as pool:
        front.servant = Lender(front, Shelf(memory), LocalDesk(Directory(pool, Events(), 1), None))
        back.servant = Borrower(back, Shelf(memory))
        await asyncio.gather(*map(Link.open, (front, back), socket.socketpair()))
        yield back.servant
        front.close()
        back.close()
    os.close(memory)


async def test_each_real_frame_crosses_once_and_its_place_is_used_again(borrower):
    stream, pictures = await borrower.admit("a"), [flat(4 * value) for value in range(30)]
    await until(lambda: stream.add(pictures[0]) or stream.model)
    prepared = []
    for index in range(2, len(pictures)):
        earlier, before, after = pictures[index - 2 : index + 1]
        asked = [stream.render(before, after, t, soon(), (earlier, -1)) for t in (0.25, 0.75)]
        made = await asyncio.gather(*asked)
        assert [picture.y[5, 5] for picture in made] == [4 * index - 3, 4 * index - 1]
        assert made[0].u[0, 0] == earlier.y[0, 0]
        prepared.append(made[1].v[0, 0])
    assert prepared == list(range(prepared[0], prepared[0] + len(prepared)))

    crowd = await asyncio.gather(*(stream.render(before, after, 0.5, soon()) for _ in range(8)))
    assert crowd.count(Miss.OVERLOAD) == 8 - (10 - KEPT_PER_STREAM)
    borrower.release("a")
    assert await stream.render(before, after, 0.5, soon()) is Miss.CLOSED
    assert borrower.shelf.reserve(Layout.of(after)).offset == 0


async def test_an_admission_that_is_cancelled_frees_its_name(borrower):
    admission = asyncio.create_task(borrower.admit("a"))
    await asyncio.sleep(0)
    admission.cancel()
    with pytest.raises(HttpError) as refusal:
        await borrower.admit("a")
    assert refusal.value.status == HTTPStatus.CONFLICT
    await asyncio.sleep(0)
    await borrower.admit("a")
