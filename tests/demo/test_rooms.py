"""The room socket, on a real server with a cold model."""

import asyncio
import json
import secrets
import socket
import time
from contextlib import AsyncExitStack

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from confvfi_server.common.metrics import Metrics
from confvfi_server.control.relay import Relay
from confvfi_server.control.tokens import join, publish, watch
from confvfi_server.server import Server
from confvfi_server.settings import Settings
from tests.server.clients import Publisher
from tests.server.conftest import bearer
from tests.workers.helpers import fake_pool

ADMIN = "an-admin-token-for-these-tests"
with_tokens = pytest.mark.parametrize("house", [{"admin_token": ADMIN}], indirect=True)


class Guest:
    def __init__(self, connection):
        self.connection = connection

    async def say(self, **message):
        await self.connection.send(json.dumps(message))

    async def hears(self, kind, such_that=lambda message: True):
        async with asyncio.timeout(30):
            while True:
                message = json.loads(await self.connection.recv())
                if message["type"] == kind and such_that(message):
                    return message

    async def sees(self, *names):
        def listed(message):
            return tuple(person["name"] for person in message["people"]) == names

        return (await self.hears("people", listed))["people"]


class House:
    def __init__(self, relay, http, stack):
        self.relay, self.http, self.stack = relay, http, stack

    async def enter(self, room="r", origin=None, **hello):
        url = f"ws://127.0.0.1:{self.http.base_url.port}/api/v1/rooms/{room}"
        opening = connect(url, origin=origin, proxy=None, max_queue=None)
        guest = Guest(await self.stack.enter_async_context(opening))
        await guest.say(**{"key": secrets.token_hex(16)} | hello)
        vars(guest).update(json.loads(await guest.connection.recv()))
        return guest

    async def publish(self, name):
        publisher = Publisher(self.http)
        self.stack.push_async_callback(publisher.peer.close)
        await publisher.connect(f"/whip/{name}")


@pytest.fixture
async def house(request):
    settings = Settings(media_addresses=["127.0.0.1"], **getattr(request, "param", {}))
    relay = Relay(settings, fake_pool(), Metrics())
    server, listener = Server(relay), socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    serving = asyncio.create_task(server.serve([listener]))
    async with httpx.AsyncClient(base_url=url, trust_env=False) as http, AsyncExitStack() as stack:
        yield House(relay, http, stack)
    server.should_exit = True
    await serving


async def test_six_people_appear_change_and_vanish(house):
    guests = [await house.enter() for _ in range(6)]
    await house.enter("other", name="Stranger")
    names = [f"Guest {number}" for number in range(1, 7)]
    await guests[0].sees(*names)
    await guests[1].say(muted=True)
    assert [person["muted"] for person in await guests[0].sees(*names)] == [0, 1, 0, 0, 0, 0]
    await guests[5].connection.close()
    await guests[0].sees(*names[:5])


@pytest.mark.parametrize("house", [{"max_room_size": 2}], indirect=True)
async def test_a_full_room_takes_back_only_its_own(house):
    key = secrets.token_hex(16)
    ann, ghost = await house.enter(name="Ann"), await house.enter(name="Bo", key=key)
    assert (await house.enter()).reason == "This room is full: it holds 2 people."
    back = await house.enter(name="Bo again", key=key)
    assert (await ann.sees("Ann", "Bo again"))[1]["stream"] == back.stream != ghost.stream
    await ghost.connection.wait_closed()


@pytest.mark.parametrize("house", [{"max_streams": 1}], indirect=True)
async def test_seats_are_limited_across_rooms(house):
    await house.enter("a")
    assert (await house.enter("b")).status == 429


async def test_a_name_becomes_one_short_line(house):
    guest = await house.enter(name=" \u202eZoë\x00\n 李 " + "x" * 99)
    await guest.sees("Zoë 李 " + "x" * 34)


async def test_a_stream_is_reported_only_in_its_room_and_ends_with_its_seat(house):
    ann, bo, stranger = await house.enter(), await house.enter(), await house.enter("other")
    await house.publish(ann.stream)
    for guest in (stranger, bo):
        await guest.say(follow=ann.stream, muted=True)
    report = await bo.hears("status", lambda message: message.get("slots"))
    assert report["stream"]["name"] == ann.stream
    await stranger.hears("people", lambda message: message["people"][0]["muted"])
    assert await stranger.hears("status") == {"type": "status"}
    await ann.connection.close()
    await bo.sees("Guest 2")
    assert not house.relay.streams


@with_tokens
async def test_an_invitation_opens_its_room_and_nothing_else(house):
    assert (await house.enter()).status == 401
    host = await house.enter(token=ADMIN)
    assert house.relay.tokens.check(host.invitation).scopes == {join("r")}
    assert (await house.enter("other", token=host.invitation)).status == 403
    guest = await house.enter(token=host.invitation)
    seat = house.relay.tokens.check(guest.token)
    assert seat.controls(guest.stream)
    assert seat.allows(watch(host.stream))
    assert not seat.controls(host.stream)
    assert not any(map(seat.allows, [publish(host.stream), watch("other~a"), watch("r")]))


@with_tokens
async def test_a_seat_and_its_invitation_end_with_the_token(house):
    expires_at = int(time.time()) + 3
    guest = await house.enter(token=house.relay.tokens.mint([join("r")], expires_at))
    assert house.relay.tokens.check(guest.invitation).expires_at == expires_at
    await guest.connection.wait_closed()
    assert time.time() >= expires_at


async def test_guests_keep_their_names_and_ids_through_a_reconnection(house):
    key = secrets.token_hex(16)
    first, second = await house.enter(), await house.enter(key=key)
    await first.connection.close()
    await second.sees("Guest 2")
    back = await house.enter(key=key, former_name=second.name)
    assert (back.id, back.name) == (second.id, "Guest 2")
    assert (await house.enter(former_name="Guest 2")).name == "Guest 1"


async def test_the_operator_sees_a_name_and_the_caller_hears_of_a_change_and_of_the_end(house):
    key = secrets.token_hex(16)
    ann = await house.enter(name="Ann", key=key)
    assert ann.models == ["auto", "fast"]  # though with no tokens everyone is an admin
    await house.publish(ann.stream)
    url = f"/api/v1/streams/{ann.stream}"
    assert (await house.http.patch(url, json={"budget_ms": 70})).json()["display_name"] == "Ann"
    assert (await ann.hears("controls"))["controls"]["budget_ms"] == 70
    assert (await house.http.delete(url)).status_code == 204
    assert "removed you" in (await ann.hears("refusal"))["reason"]
    assert (await house.enter(key=key)).status == 410
    assert (await house.enter("other", key=key)).type == "welcome"


@with_tokens
async def test_an_admin_makes_an_invitation_whose_lobby_shows_who_is_there(house):
    await house.enter(name="Ann", token=ADMIN)
    url = "/api/v1/rooms/r/invitations?expires_in_s=60"
    made = (await house.http.post(url, headers=bearer(ADMIN))).json()
    path, _, token = made["path"].partition("#token=")
    assert (path, made["expires_at"]) == ("/r/r", pytest.approx(time.time() + 60, abs=30))
    lobby = await house.http.get("/api/v1/rooms/r", headers=bearer(token))
    assert lobby.json() == {"people": ["Ann"]}
    assert (await house.http.get("/api/v1/rooms/s", headers=bearer(token))).status_code == 403
    assert (await house.http.post(url, headers=bearer(token))).status_code == 403


async def test_bad_input_is_refused_by_name(house):
    assert "A room's name" in (await house.enter("a~b")).reason
    assert (await house.http.get("/r/a~b")).status_code == 400
    assert (await house.enter(key="short")).reason.startswith("key:")
    ann, bo = await house.enter(), await house.enter()
    await bo.say(muted="very")
    assert (await bo.hears("refusal"))["reason"].startswith("muted:")
    await ann.sees("Guest 1")
    with pytest.raises(InvalidStatus, match="403"):
        await house.enter(origin="http://elsewhere.test")
