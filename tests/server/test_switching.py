"""Viewers move between the publisher's own frames and the relay's encoders."""

import asyncio
import itertools
from dataclasses import replace

import pytest

from confvfi.pipeline.controls import Mode, Screen
from confvfi.timeline.ticks import rtp_step
from confvfi_server.bench.network.link import Conditions
from confvfi_server.bench.network.suite import Scenario, measure
from confvfi_server.common.frames import Codec
from confvfi_server.common.status import Method
from confvfi_server.stream.egress.channel import Variant
from tests.server.test_queues import encode
from tests.workers.helpers import until


def control(rig, **changes):
    stream = rig.relay.media.streams["a"].stream
    stream.configure(replace(stream.controls, **changes))
    return stream


def untouched(viewer, original, count=4):
    sent = {frame.data for frame in original.frames}
    return len(viewer.frames) > count and {f.data for f in viewer.frames[-count - 1 : -1]} <= sent


@pytest.fixture
async def bare(rig):
    """A stream that the test feeds itself, a connected viewer, and its requests for key frames."""
    asked = []
    entry = await rig.relay.media.admit("a", "whip")
    stream = rig.relay.media.open_stream(
        entry,
        Codec.VP8,
        has_audio=False,
        ask_for_key=lambda: asked.append(1),
        disconnect=pytest.fail,
    )
    viewer = stream.channels[Variant.SMOOTH].join(Codec.VP8, lambda: None)
    viewer.video.connected = True
    yield stream, viewer, asked
    rig.relay.media.release(entry)


async def test_a_healthy_stream_leaves_as_it_came_before_it_is_even_decoded(rig, bare):
    stream, viewer, _ = bare
    frames, _ = await encode(Codec.VP8, 4)
    for frame in frames:
        stream.add_video(frame)
    assert [bytes(await viewer.video.recv()) for _ in frames] == [frame.data for frame in frames]
    assert rig.metric("frames_in_total") == 0


async def test_a_new_viewer_is_served_though_the_publisher_ignores_key_frame_requests(bare):
    stream, first, asked = bare
    stream.configure(replace(stream.controls, enabled=False))
    (key, delta), _ = await encode(Codec.VP8, 2)
    stream.add_video(key)
    late = stream.channels[Variant.SMOOTH].join(Codec.VP8, lambda: None)
    arrival = asyncio.create_task(late.video.recv())
    for timestamp in itertools.count(3000, 3000):
        stream.add_video(replace(delta, timestamp=timestamp))
        if (await asyncio.wait([arrival], timeout=0.05))[0]:
            break
    assert asked
    assert (first.feed.encoded, late.feed.encoded) == (False, True)


async def test_a_flood_of_key_frame_requests_becomes_one_at_once_and_one_later(bare):
    _, viewer, asked = bare
    for _ in range(50):
        viewer.request_key_frame()
    assert len(asked) == 1
    await until(lambda: len(asked) == 2)


async def test_a_shed_stream_is_forwarded_undecoded_and_filled_again_afterwards(warm):
    await warm.publish()
    viewer, original = await warm.watch(), await warm.watch("a?variant=original")
    stream = control(warm)
    await until(lambda: Method.INTERPOLATED in stream.history().slots)
    stream.video.shed = True
    await until(lambda: stream.pipeline.timeline.blind and untouched(viewer, original))
    assert (stream.mode, stream.status().reason) == (Mode.FORWARDING, "overload")
    stream.video.shed, since = False, stream.history().next
    await until(lambda: stream.history(since).slots.count(Method.INTERPOLATED) >= 4)
    assert len(viewer.pictures()) == len(viewer.frames)
    assert stream.status().gaps["lost"] == 0


@pytest.mark.parametrize(
    ("codec", "change", "mode"),
    [("VP8", {"enabled": False}, Mode.OFF), ("H264", {"screen": Screen.ALWAYS}, Mode.SCREEN)],
)
async def test_switches_keep_every_frame_decodable_and_time_rising(warm, codec, change, mode):
    await warm.publish(codec=codec)
    viewer, original = await warm.watch(), await warm.watch("a?variant=original")
    stream = control(warm)
    await until(lambda: Method.INTERPOLATED in stream.history().slots)
    assert stream.status().mode is Mode.FILLING
    control(warm, **change)
    await until(lambda: untouched(viewer, original))
    assert stream.status().mode is mode
    await until(lambda: stream.status().added_delay_ms == 0)
    since = stream.history().next
    control(warm, enabled=True, screen=Screen.AUTO, budget_ms=0)
    await until(lambda: stream.history(since).slots.count(Method.PREDICTED) >= 4)
    assert len(viewer.pictures()) == len(viewer.frames)
    assert all(rtp_step(a.timestamp, b.timestamp) > 0 for a, b in itertools.pairwise(viewer.frames))
    assert stream.status().gaps["low_rate"] > 10


async def test_a_narrow_viewer_gets_its_own_smaller_picture_and_the_other_loses_nothing(rig):
    publisher = await rig.publish(fps=30)
    publisher.camera.size = 320, 180
    narrow = await rig.watch()
    stream = control(rig, enabled=False)
    (its_end,) = stream.channels[Variant.SMOOTH].viewers
    wide, original = await rig.watch(), await rig.watch("a?variant=original")
    its_end.bitrate.cap, its_end.bitrate.limit = 40_000, 40_000
    await until(lambda: narrow.frames and narrow.pictures()[-1].width < 320)
    await until(lambda: untouched(wide, original))


async def test_lost_packets_are_recovered_on_both_legs(rig):
    for leg in ("publisher", "viewer"):
        lossy = Scenario("loss", leg, Conditions(round_trip_ms=50, loss=0.05), fps=10)
        forwarded, filled = await measure(rig.relay, lossy, seconds=2)
        assert min(forwarded["sharpness_db"], filled["sharpness_db"]) > 30
    assert rig.metric("packets_total", fate="recovered") > 0
    assert rig.metric("nacks_total", of="relay") > 0
    assert rig.metric("streams") == rig.metric("viewers") == 0
