"""The LiveKit bridge against a real server."""

import asyncio
from contextlib import aclosing

import pytest
from livekit import rtc

from tests.bridges.livekit_server import needs_livekit
from tests.bridges.livekit_users import Person
from tests.workers.helpers import until

pytestmark = needs_livekit


@pytest.fixture
async def join(livekit):
    people = []

    async def join(*who, **grants):
        people.append(Person())
        return await people[-1].join(livekit.url, livekit.token(*who, **grants))

    yield join
    await asyncio.gather(*(person.leave() for person in people))


async def stream_of(sidecar, when=lambda stream: True):
    """The first copy's stream, once it is so."""
    while True:
        status = await sidecar.status("meeting", lambda status: status["state"] == "live")
        stream = (await sidecar.http.get(f"/api/v1/streams/{status['copies'][0]['stream']}")).json()
        if when(stream):
            return stream
        await asyncio.sleep(0.1)


async def first_frame(track, when):
    async with aclosing(rtc.VideoStream(track)) as frames:
        while not when((await anext(frames)).frame):
            pass


@pytest.mark.parametrize("processes", [1, 2])
async def test_a_copy_is_a_stream_like_any_other(livekit, sidecars, join, processes):
    sidecar = await sidecars(media_processes=processes)
    await sidecar.warm_up()
    await sidecar.make(livekit.bridge | {"controls": {"budget_ms": 800}})
    ann, bob = await (await join("ann", canUpdateOwnMetadata=True)).film(), await join("bob")
    await first_frame(await bob.ask_for_copy(), lambda frame: frame.width == 320)
    stream = await stream_of(sidecar, lambda it: it["frames"]["interpolated"] and it["viewers"])
    facts = [stream[key] for key in ("source", "codec", "display_name", "viewers")]
    assert (facts, stream["controls"]["budget_ms"]) == (["livekit", "VP8", "Ann", 1], 800)
    metrics = (await sidecar.http.get("/metrics")).text
    assert 'confvfi_frames_out_total{method="interpolated"} 0.0' not in metrics
    assert 'confvfi_bridge_copies{bridge="meeting",kind="livekit",state="live"} 1.0' in metrics

    await ann.me.set_name("Ann <b>")
    await sidecar.http.patch(f"/api/v1/streams/{stream['name']}", json={"enabled": False})
    await stream_of(sidecar, lambda it: (it["display_name"], it["mode"]) == ("Ann <b>", "off"))
    offer = {"content": "v=0", "headers": {"Content-Type": "application/sdp"}}
    assert "only from its SFU" in (await sidecar.http.post(f"/whep/{stream['name']}", **offer)).text

    await sidecar.delete("meeting")
    await until(lambda: list(bob.room.remote_participants) == ["ann"])
    assert not sidecar.relay.streams


async def test_a_copy_takes_no_seat_and_reaches_only_those_who_ask(livekit, sidecar, join):
    await livekit.call("CreateRoom", name="standup", max_participants=3)
    await sidecar.make(livekit.bridge)
    ann, bob = await (await join("ann")).film(), await join("bob")
    await bob.ask_for_copy()
    cat = await join("cat")
    await until(
        lambda: cat.room.remote_participants["ann"].track_publications[ann.camera.sid].track
    )
    assert [publication.track for one in (ann, cat) for _, publication in one.copies] == [None] * 2

    # Ann now lets only Bob see her, and a copy would go round that.
    only_bob = [rtc.ParticipantTrackPermission(participant_identity="bob", allow_all=True)]
    ann.me.set_track_subscription_permissions(
        allow_all_participants=False, participant_permissions=only_bob
    )
    await until(lambda: not bob.copies)


async def test_rooms_are_followed_as_they_come_and_go_and_measured(livekit, sidecar, join):
    await sidecar.make(livekit.bridge | {"mode": "measure_only"})
    ann = await (await join("ann", "support-1")).film()
    await (await join("bob", "board")).film()
    status = await sidecar.status(
        "meeting", lambda it: any(c["totals"] and c["totals"]["helped_s"] for c in it["copies"])
    )
    [copy] = status["copies"]
    assert (copy["source"], copy["state"]) == ("support-1/ann", "watching")
    assert (ann.room.remote_participants, sidecar.relay.streams) == ({}, {})
    await livekit.call("DeleteRoom", room="support-1")
    status = await sidecar.status("meeting", lambda it: not it["copies"])
    assert [gone["display_name"] for gone in status["departed"]] == ["Ann"]
    assert not status["last_error"]
    assert [room["name"] for room in (await livekit.call("ListRooms"))["rooms"]] == ["board"]


@pytest.mark.parametrize("codec", ["H264", "VP9", "AV1"])
async def test_any_codec_is_copied_and_a_new_size_is_followed(livekit, sidecar, join, codec):
    await sidecar.make(livekit.bridge | {"mode": "always"})
    ann, bob = await (await join("ann")).film(video_codec=codec), await join("bob")
    await first_frame(await bob.ask_for_copy(), lambda frame: frame.width == 320)
    assert (await stream_of(sidecar))["codec"] == codec
    if codec == "H264":
        ann.size = 640, 360
        await until(lambda: [publication.width for _, publication in bob.copies] == [640])
        await first_frame(await bob.ask_for_copy(), lambda frame: frame.width == 640)
    await ann.leave()  # the server's last frames for her are too small for the SDK to send
    await until(lambda: not bob.room.remote_participants)


async def test_a_wrong_secret_is_named_and_a_restarted_server_is_found(livekit, sidecar, join):
    assert (await sidecar.error_of(livekit.bridge | {"api_secret": "x" * 32}))[0] == "bad_secret"
    await sidecar.make(livekit.bridge)
    ann = await (await join("ann")).film()
    await sidecar.copying("meeting", "standup/ann")
    livekit.kill()
    await sidecar.status("meeting", lambda it: it["state"] == "retrying" and not it["copies"])
    await livekit.start()
    await ann.leave()
    await (await join("bob")).film()
    await sidecar.copying("meeting", "standup/bob")
    assert not sidecar.metric(
        "bridge_errors_total", bridge="meeting", kind="livekit", cause="internal"
    )
