"""Clients that stall are dropped, and keep nobody else out."""

import asyncio
import socket

import httpx
import pytest

from confvfi_server.api import connections, events
from confvfi_server.common.errors import HttpError
from tests.workers.helpers import until

FEED = b"GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n"
STALLS = {
    "nothing": b"",
    "half a head": b"GET /healthz HTTP/1.1\r\nHo",
    "half a second request": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /he",
    "half a body": b"POST /whip/a HTTP/1.1\r\nHost: localhost\r\n"
    b"Content-Type: application/sdp\r\nContent-Length: 99\r\n\r\nv=0",
    "an unread feed": FEED,
}


@pytest.fixture
async def stall(rig, monkeypatch):
    monkeypatch.setattr(events, "STATUS_INTERVAL", 0.005)
    rig.address, clients = await rig.listen(), []

    async def connect(*requests):
        for request in requests:
            clients.append(client := socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", int(rig.address.split(":")[1])))
            client.sendall(request)
        await until(lambda: len(rig.server.server_state.connections) == len(clients))

    yield connect
    for client in clients:
        client.close()


async def test_stalled_connections_are_closed_and_a_feed_that_is_read_stays(
    rig, stall, monkeypatch
):
    await stall(*STALLS.values())
    monkeypatch.setattr(connections, "STALL_SECONDS", 1)
    async with (
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
        http.stream("GET", f"http://{rig.address}/api/v1/events") as feed,
    ):
        chunks = feed.aiter_bytes()
        while len(rig.server.server_state.connections) > 1:
            await anext(chunks)
        for _ in range(100):
            await anext(chunks)
        assert len(rig.relay.events) == 1


async def test_stalled_connections_end_quietly_with_the_relay(rig, stall, caplog):
    await stall(*STALLS.values())
    open_now = rig.server.server_state.connections
    await until(lambda: any(each.transport.get_write_buffer_size() for each in open_now))
    rig.server.should_exit = True
    await rig.serving
    assert not caplog.text


async def test_one_clients_feeds_do_not_lock_a_listener_out(rig, stall, monkeypatch):
    monkeypatch.setattr(events, "MAX_LISTENERS", 3)
    await stall(FEED, FEED, FEED)
    await until(lambda: len(rig.relay.events) == 3)
    async with (
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
        http.stream("GET", f"http://{rig.address}/api/v1/events") as feed,
    ):
        assert (await asyncio.wait_for(anext(feed.aiter_text()), 60)).startswith("event: status")


def test_the_feed_is_full_when_every_listener_is_another_client(monkeypatch):
    monkeypatch.setattr(events, "MAX_LISTENERS", 3)
    listeners = events.Listeners()
    with listeners.add("a") as lone, listeners.add("b") as older, listeners.add("b") as newer:
        listeners.make_room()
        assert [feed.is_set() for feed in (lone, older, newer)] == [False, True, False]
        with listeners.add("c"), pytest.raises(HttpError, match="limit of 3"):
            listeners.make_room()
