"""Who gets a copy in a Janus room, and when. Run by test_janus.py."""

import hmac
from base64 import b64encode
from fractions import Fraction

from tests.bridges.janus_fixtures import MIXED, PRIVATE, SIGNED, SIGNING_KEY, SMALL
from tests.bridges.motion import FPS, Pan
from tests.footage import page, video_frame
from tests.server.clients import Camera

pytest_plugins = ["tests.bridges.janus_fixtures"]


class Slides(Pan):
    async def recv(self):
        index = await self.next_index()
        frame = video_frame(page(index))
        frame.pts, frame.time_base = index, Fraction(1, FPS)
        return frame


def signed(scope):
    claims = f"{2**33},{scope}"
    signature = hmac.digest(SIGNING_KEY.encode(), claims.encode(), "sha1")
    return f"{claims}:{b64encode(signature).decode()}"


def states(status):
    return {copy["source"]: copy["state"] for copy in status["copies"]}


async def test_a_copy_makes_way_for_people(config, users, sidecar):
    await sidecar.make(config | {"room": SMALL})
    await users.publish(7, SMALL)
    await users.publishers("user 7", "confvfi:7:user 7", room=SMALL)
    guest = await users.publish(8, SMALL, codec=None, sound=True)
    await users.publishers("user 7", "user 8", room=SMALL)
    status = await sidecar.status("meeting", lambda s: states(s)["7"] == "skipped")
    assert (status["state"], "no seat" in status["copies"][0]["reason"]) == ("waiting", True)
    await users.post(guest.handle, "detach")
    await users.publishers("user 7", "confvfi:7:user 7", room=SMALL)


async def test_a_private_room_must_say_how_many_it_seats(config, users, sidecar):
    await users.publish(7, PRIVATE)
    await sidecar.make(config | {"room": PRIVATE})
    status = await sidecar.status("meeting", lambda s: states(s) == {"7": "skipped"})
    assert "set publishers" in status["copies"][0]["reason"]
    await sidecar.delete("meeting")
    await sidecar.make(config | {"room": PRIVATE, "publishers": 3})
    await sidecar.copying("meeting", 7)


async def test_measuring_publishes_nothing_and_remembers_who_needed_help(config, users, sidecar):
    choppy = await users.publish(7)
    await sidecar.make(config | {"mode": "measure_only"})
    status = await sidecar.status(
        "meeting", lambda s: any(c["totals"] and c["totals"]["helped_s"] for c in s["copies"])
    )
    assert (status["state"], sidecar.relay.streams) == ("watching", {})
    await users.publishers("user 7")
    await users.post(choppy.handle, "detach")
    [departed] = (await sidecar.status("meeting", lambda s: s["departed"]))["departed"]
    totals = departed["totals"]
    assert (departed["display_name"], totals["times_helped"]) == ("user 7", 1)
    assert totals["new_frames"] > 0
    helped = sidecar.metric("bridge_helped_seconds_total", bridge="meeting", kind="janus")
    assert helped == totals["helped_s"]


async def test_a_copy_has_the_bridges_controls_and_keeps_up_with_a_name(config, users, sidecar):
    async def stream():
        return (await sidecar.http.get("/api/v1/streams/meeting.7")).json()

    refused = await sidecar.http.post("/api/v1/bridges", json=config | {"controls": {"model": "x"}})
    assert refused.status_code == 422
    person = await users.publish(7)
    await sidecar.make(config | {"controls": {"budget_ms": 80, "screen": "never"}})
    await sidecar.copying("meeting", 7)
    assert (await stream())["display_name"] == "user 7"
    assert (await stream())["controls"].items() >= {("budget_ms", 80), ("screen", "never")}
    await users.ask(person.handle, "configure", display="Zoë: <b>")
    await users.publishers("Zoë: <b>", "confvfi:7:Zoë: <b>")
    assert (await stream())["display_name"] == "Zoë: <b>"


async def test_a_screen_share_loses_its_copy(config, users, sidecar):
    await sidecar.warm_up()  # nothing is looked at before
    await sidecar.make(config)
    await users.publish(7, track=Slides())
    await sidecar.copying("meeting", 7)
    await sidecar.in_state("meeting", "watching")
    await users.publishers("user 7")


async def test_all_rooms_are_followed_and_what_cannot_be_taken_is_skipped(config, users, sidecar):
    await sidecar.make(config | {"room": "*"})
    handle = await users.attach()
    await users.ask(handle, "create", room=20)
    await users.ask(handle, "create", room=21, allowed=["invited"])
    person = await users.publish(7, 20)
    await users.publish(7, 21, token="invited", track=Camera(30))
    await users.publish(8, MIXED, edit=lambda sdp: sdp.replace("VP8", "H265"))
    expected = {"20/7": "live", "21/": "skipped", "3/8": "skipped"}
    status = await sidecar.status("meeting", lambda s: states(s) == expected)
    assert "video is H265" in str(status["copies"])
    assert status["state"] == "live"

    await users.post(person.handle, "detach")
    await sidecar.in_state("meeting", "waiting")
    await users.alone(room=20)


async def test_a_rooms_token_goes_in_the_body(config, users, sidecar):
    for_janus, for_room = (
        signed("janus,janus.plugin.videoroom"),
        signed(f"janus.plugin.videoroom,room={SIGNED}"),
    )
    await users.ask(await users.attach(), "create", room=21, allowed=["guest", for_janus])
    await users.publish(7, SIGNED, token=for_room)
    await users.publish(8, 21, token="guest")
    config |= {"api_secret": None, "token": for_janus}
    await sidecar.make(config | {"room": SIGNED, "room_token": for_room})
    await sidecar.make(config | {"room": 21, "name": "invited"})
    await sidecar.copying("meeting", 7)
    await sidecar.copying("invited", 8)
