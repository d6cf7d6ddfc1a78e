"""Run by test_janus.py."""

import asyncio
import json
import socket

import av
import pytest

from tests.bridges import manual
from tests.bridges.janus_fixtures import MIXED, NARROW
from tests.bridges.motion import assert_smooth, received
from tests.bridges.servers import free_port
from tests.server.clients import decoder_for
from tests.workers.helpers import until

pytest_plugins = ["tests.bridges.janus_fixtures"]


@pytest.mark.usefixtures("headroom")
async def test_publishers_gain_smooth_copies_that_leave_with_them(config, users, sidecars):
    ann = await users.publish(7, sound=True)
    await users.publishers("user 7")
    sidecar = await sidecars(bridges=[config])
    bob = await users.publish(8, codec="H264")
    await sidecar.warm_up()
    feeds = await users.publishers("user 7", "user 8", "confvfi:7:user 7", "confvfi:8:user 8")
    await sidecar.copying("meeting", 7, 8)
    other = await users.watch(feeds["confvfi:8:user 8"])
    await until(lambda: other.frames)
    assert "H264/" in other.offered
    await other.peer.close()

    await users.ask(bob.handle, "unpublish")
    await users.publishers("user 7", "confvfi:7:user 7")
    viewer = await users.watch(feeds["confvfi:7:user 7"])
    await assert_smooth(lambda: received(viewer))
    assert viewer.sound

    await users.post(ann.handle, "detach")
    await users.publishers()
    assert (await sidecar.copying("meeting"))["last_error"] is None
    await until(lambda: not sidecar.relay.streams)


@pytest.mark.parametrize("codec", ["VP9", "AV1"])
async def test_vp9_and_av1_are_copied_in_their_own_codec(config, users, sidecars, codec):
    await users.publish(7, room=MIXED, codec=codec)
    await (await sidecars(bridges=[config | {"room": MIXED}])).warm_up()
    feeds = await users.publishers("user 7", "confvfi:7:user 7", room=MIXED)
    viewer = await users.watch(feeds["confvfi:7:user 7"], MIXED)
    await until(lambda: len(viewer.frames) > 5)
    assert decoder_for(codec).decode(av.Packet(viewer.frames[0].data))


async def test_it_returns_when_janus_does(janus, config, users, sidecars):
    sidecar = await sidecars(
        bridges=[config, config | {"name": "http", "url": janus.url, "room": 1}]
    )
    await users.publish(7)
    await sidecar.copying("meeting", 7)
    janus.kill()
    for name in ("meeting", "http"):
        await sidecar.status(name, lambda s: (s["last_error"] or {}).get("cause") == "unreachable")
    assert (await sidecar.status("meeting"))["state"] == "retrying"
    await janus.start()
    await users.publish(9)
    await users.publishers("user 9", "confvfi:9:user 9")
    await sidecar.in_state("http", "waiting")
    await sidecar.delete("meeting")
    await users.publishers("user 9")


async def test_mistakes_are_named(janus, config, users, sidecar):
    for change, cause, words in [
        ({"url": f"{janus.url}x/y"}, "wrong_url", "janusx/y"),
        ({"url": "ws://127.0.0.1:8088"}, "wrong_url", "WebSocket"),
        ({"api_secret": "guess"}, "bad_secret", "secret"),
        ({"pin": "1357"}, "bad_secret", "pin"),
        ({"room": 99}, "no_such_room", "99"),
    ]:
        found, message = await sidecar.error_of(config | change)
        assert (found, words in message) == (cause, True), message


async def test_a_publisher_without_video_is_listed_and_not_copied(config, users, sidecar):
    await users.publish(7, codec=None, sound=True)
    name = await sidecar.make(config)
    status = await sidecar.status(name, lambda s: s["copies"] and s["state"] == "waiting")
    assert status["copies"][0]["reason"] == "The source has no video"
    await users.publishers("user 7")


async def test_the_rooms_bitrate_caps_the_copy(config, users, sidecar):
    await users.publish(7, room=NARROW, zoom=3)
    await sidecar.make(config | {"room": NARROW})
    feeds = await users.publishers("user 7", "confvfi:7:user 7", room=NARROW)
    copy, original = [await users.watch(feed, NARROW) for feed in (feeds["confvfi:7:user 7"], 7)]

    def bit_rate(viewer):
        frames = received(viewer)
        if not frames or frames[-1][1] < 2:
            return None
        return 8 * sum(len(data) for data, time in frames if time > frames[-1][1] - 2) / 2

    await until(lambda: bit_rate(original) and (bit_rate(copy) or 1e9) < 68_000)
    assert bit_rate(original) > 100_000  # aiortc's encoder ignores so low a cap


async def test_rtp_forward_feeds_an_rtp_bridge_that_asks_for_its_key_frame(users, sidecar):
    ports = {
        port: free_port(socket.SOCK_DGRAM) for port in (*range(5004, 5008), *range(6004, 6008))
    }
    publisher = await users.publish(1)
    await users.publishers("user 1")
    name = await sidecar.make(manual.bridge("rtp", ports))
    request = json.loads(manual.example("rtp", "json", ports))
    await users.ask(publisher.handle, request.pop("request"), **request)
    await sidecar.in_state(name, "live")
    keys = []
    publisher.peer.getSenders()[0]._send_keyframe = lambda: keys.append(None)
    viewer = sidecar.relay.media.streams[name].stream.channels["original"].join("VP8", lambda: None)
    for _ in range(100):  # Janus and the relay each pass on only so many requests a second
        viewer.request_key_frame()
        await asyncio.sleep(0.3)
        if keys:
            break
    assert keys, "no request for a key frame reached the publisher"
