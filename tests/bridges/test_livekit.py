"""What the LiveKit bridge does that needs no LiveKit server."""

import sys
from itertools import accumulate, cycle, islice

import httpx
import jwt
import numpy as np
import pytest
from livekit import rtc

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bridges.demand import Demand
from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.livekit.frames import I420, to_image, to_sdk_frame
from confvfi_server.bridges.livekit.timing import Reading, Timing
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import LiveKitConfig
from tests.bridges import manual
from tests.bridges.servers import free_port

CONFIG = manual.bridge("livekit", {7880: free_port()})
CAPPED_AT_20, FULL = [1 / 30, 2 / 30], [1 / 30]


def watch(smallest, top, seconds=60, layered=True, healthy_for=0):
    """Plays each layer's gaps. Returns when a copy was first wanted, and the time spent on top."""
    timing, demand = Timing(30, layered=layered), Demand(30, 150)
    layers = {False: (cycle(smallest), 180), True: (cycle(top), 720)}
    seen, clock, on_top = [], 0, 0
    for now in np.arange(0.5, seconds, 0.5):
        gaps, height = layers[timing.needs_top_layer]
        gaps = cycle(FULL) if now <= healthy_for else gaps
        on_top += 0.5 * timing.needs_top_layer
        while sum(seen) < now - 0.1:
            seen.append(next(gaps))
        reading = Reading(len(seen), sum(seen), sum(np.square(seen)), height)
        for gap in timing.gaps(reading, now):
            clock += round(gap * CLOCK_RATE)
            demand.note_frame(clock, clock)
        if demand.wanted:
            return now, on_top
    return None, on_top


def test_a_layer_that_a_browser_caps_is_no_trouble():
    assert watch(CAPPED_AT_20, FULL) == (None, 0.5)


def test_a_layer_capped_at_15_fps_is_checked_against_the_top_ever_more_seldom():
    wanted_at, on_top = watch([1 / 15], FULL, seconds=200)
    assert (wanted_at, on_top) == (None, 2)


@pytest.mark.parametrize(
    ("gaps", "layered", "within"),
    [
        ([1 / 10], True, 1.5),
        ([1 / 15], True, 3),
        ([1 / 15], False, 1.5),
        ([*islice(cycle(CAPPED_AT_20), 16), 0.25], True, 8),
    ],
)
def test_a_slow_or_stalling_camera_is_helped(gaps, layered, within):
    assert watch(gaps, gaps, layered=layered, healthy_for=5)[0] <= 5 + within


def test_a_camera_that_was_truly_at_15_fps_is_not_trusted_afterwards():
    timing, frames, squares, slow = Timing(30, layered=True), 1, 0, []
    for second, fps in enumerate([30] + [15] * 4 + [30] + [15] * 4, 1):
        frames, squares = frames + fps, squares + 1 / fps
        timing.gaps(
            Reading(frames, second, squares, 720 if timing.needs_top_layer else 180), second
        )
        slow.append(timing.slow)
    assert slow == [False, False, False, True, True] * 2


def test_the_gaps_told_add_up_to_the_time_that_passed():
    gaps, timing = [0.05] * 9 + [0.3] + [0.1] * 5 + [4.0], Timing(30, layered=True)
    sums, squares = list(accumulate(gaps)), list(accumulate(np.square(gaps)))
    told = [timing.gaps(Reading(n + 1, sums[n], squares[n]), sums[n]) for n in (0, 9, 14, 14, 15)]
    assert [max(some, default=0) for some in told] == pytest.approx([0, 0.3, 0.1, 0, 4])
    assert sum(map(sum, told)) == pytest.approx(sum(gaps[1:]))


@pytest.mark.parametrize(("width", "height"), [(64, 36), (35, 17)])
def test_a_frame_comes_back_as_it_was(width, height):
    size = width * height + 2 * ((width + 1) // 2) * ((height + 1) // 2)
    pixels = np.random.default_rng(0).bytes(size)
    image = to_image(rtc.VideoFrame(width, height, I420, pixels))
    assert image.picture.y[1, 0] == pixels[width]
    assert bytes(to_sdk_frame(image).data) == pixels


def test_only_a_star_is_special_in_a_rooms_name():
    config = LiveKitConfig(**CONFIG | {"rooms": ["support-*", "why?", "[a]"]})
    rooms = ["support-1", "Support-1", "my-support-1", "why?", "whys", "[a]", "a"]
    assert list(filter(config.follows, rooms)) == ["support-1", "why?", "[a]"]


def test_the_listener_cannot_publish_and_a_copy_cannot_listen():
    config = LiveKitConfig(**CONFIG)
    listener, copy, again = (
        jwt.decode(token, CONFIG["api_secret"], ["HS256"])
        for token in [tokens.for_listener(config, "r")]
        + [tokens.for_copy(config, "r", "ann", "TR_1") for _ in range(2)]
    )
    assert (listener["video"]["hidden"], listener["video"]["canPublish"]) == (True, False)
    assert not copy["video"]["canSubscribe"]
    assert listener["kind"] == copy["kind"] == "agent"
    assert copy["sub"] != again["sub"]


async def test_bad_settings_are_refused_and_the_secret_is_never_shown(sidecar):
    async def post(**changes):
        return await sidecar.http.post("/api/v1/bridges", json=CONFIG | changes)

    for changes in ({"rooms": []}, {"api_secret": ""}, {"url": "ftp://x"}, {"sound": False}):
        assert (await post(**changes)).status_code == 422
    assert CONFIG["api_secret"] not in (await post()).text
    for rooms, status in ((["*"], 409), (["support-7"], 409), (["lobby"], 201)):
        assert (await post(name="second", rooms=rooms)).status_code == status
    assert (await sidecar.in_state("meeting", "retrying"))["last_error"]["cause"] == "unreachable"


async def test_without_the_sdk_the_extra_is_named(sidecar, monkeypatch):
    monkeypatch.setitem(sys.modules, "livekit.rtc", None)
    reply = await sidecar.http.post("/api/v1/bridges", json=CONFIG)
    assert reply.status_code == 409
    assert "confvfi[livekit]" in reply.text


async def test_cameras_are_followed_and_screens_copies_and_encrypted_video_are_not(
    sidecar, monkeypatch
):
    def person(identity, about=(), **track):
        video = {"sid": f"TR_{identity}", "type": "VIDEO", "source": "CAMERA"} | track
        return {"identity": identity, "name": identity.title(), "tracks": [video], **dict(about)}

    marked = {"attributes": {tokens.COPY_OF: "TR_ann"}}
    people = [
        person("ann"),
        person("poser", marked),
        person("copy", marked | {"kind": "AGENT"}),
        person("slides", source="SCREEN_SHARE"),
        person("caller", type="AUDIO"),
        person("secret", encryption="GCM"),
    ]

    async def request(self, method, url, **_):
        rooms = {"rooms": [{"name": "standup"}, {"name": "board"}]}
        return httpx.Response(200, json=rooms if "ListRooms" in url else {"participants": people})

    monkeypatch.setattr(Web, "request", request)
    status = await sidecar.status(
        await sidecar.make(CONFIG), lambda it: "skipped" in [c["state"] for c in it["copies"]]
    )
    copies = {copy["source"]: copy for copy in status["copies"]}
    assert list(copies) == ["standup/ann", "standup/poser", "standup/secret"]
    assert copies["standup/ann"]["display_name"] == "Ann"
    assert "encrypted" in copies["standup/secret"]["reason"]
