"""Whole calls between aiortc clients, over real sockets."""

import asyncio
import gc
import itertools
import statistics
import threading
import weakref

import pytest

from confvfi.timeline.ticks import rtp_step
from confvfi_server.common.frames import Encoded
from confvfi_server.rtc import hooks
from tests.server.clients import SDP, Publisher
from tests.server.conftest import both_layouts
from tests.workers.helpers import until


@pytest.mark.parametrize(
    ("sent", "watched"),
    [*((codec, None) for codec in ("VP8", "H264", "VP9")), ("VP8", "H264"), ("AV1", "VP8")],
)
async def test_a_low_rate_is_filled_in_order(warm, sent, watched):
    await warm.publish(codec=sent)
    viewer = await warm.watch(codec=watched)
    await until(lambda: warm.metric("frames_out_total", method="interpolated") >= 24)
    assert f"{watched or sent}/90000" in viewer.answer
    steps = [later - earlier for earlier, later in itertools.pairwise(viewer.instants())]
    assert sum(0.15 < step < 0.55 for step in steps) >= 12
    times = [frame.timestamp for frame in viewer.frames]
    assert all(rtp_step(*pair) > 0 for pair in itertools.pairwise(times))


@pytest.mark.parametrize("watched", ["VP8", "H264"])
async def test_the_original_is_never_filled_and_is_encoded_only_for_another_codec(warm, watched):
    await warm.publish()
    viewer = await warm.watch("a?variant=original", codec=watched)
    await until(lambda: len(viewer.frames) >= 6)
    assert all(abs(instant - round(instant)) < 0.25 for instant in viewer.instants())
    assert (warm.metric("encode_seconds_count") > 0) == (watched == "H264")
    assert warm.metric("inference_seconds_count") == warm.relay.pool.counts["rendered"] == 0


async def test_viewers_share_one_encoder_and_a_late_one_starts_at_a_key_frame(warm):
    await warm.publish()
    first = await warm.watch()
    await until(lambda: len(first.frames) >= 5)
    second = await warm.watch()
    await until(lambda: len(second.frames) >= 10)
    assert second.frames[0].is_key
    assert {frame.data for frame in second.frames[:8]} <= {frame.data for frame in first.frames}
    assert warm.metric("encode_seconds_count") <= len(first.frames) + 8


async def test_sound_is_forwarded_whole_and_waits_as_long_as_the_picture(warm):
    await warm.publish(sound=True)
    smooth, original = await warm.watch(), await warm.watch("a?variant=original")
    await until(lambda: len(smooth.sound) >= 75)
    packets, waits = zip(*smooth.sound[-40:], strict=True)
    sent = [packet.data for packet, _ in original.sound]
    assert [packet.data for packet in packets] == sent[sent.index(packets[0].data) :][:40]
    assert min(rtp_step(a.timestamp, b.timestamp) for a, b in itertools.pairwise(packets)) == 960
    extra = statistics.median(waits) - statistics.median(wait for _, wait in original.sound)
    assert 0.05 < extra < 0.2  # the picture waits at least 60 ms


@both_layouts()
async def test_real_frames_flow_while_the_model_is_cold(rig):
    await rig.publish()
    viewer = await rig.watch()
    await until(lambda: len(viewer.frames) >= 5)
    assert rig.metric("unfilled_slots_total", reason="warming_up") > 0


@both_layouts()
async def test_cuts_size_changes_and_clock_jumps_are_held_and_the_call_goes_on(warm):
    publisher = await warm.publish()
    viewer = await warm.watch(codec="H264")
    await until(lambda: warm.metric("frames_out_total", method="interpolated"))
    for reason, change in {
        "cut": lambda: setattr(publisher.camera, "seed", 1),
        "size_change": lambda: setattr(publisher.camera, "size", (97, 161)),
        "clock_jump": lambda: publisher.shift_clock(-90_000 * 600),
    }.items():
        change()
        await until(lambda reason=reason: warm.metric("unfilled_slots_total", reason=reason))
    seen = len(viewer.frames)
    await until(lambda: len(viewer.frames) > seen + 3)
    assert viewer.pictures()[-1].y.shape == (160, 96)


@pytest.mark.parametrize("variant", ["smooth", "original"])
async def test_a_viewers_request_brings_a_key_frame(rig, variant):
    await rig.publish()
    viewer = await rig.watch(f"a?variant={variant}")
    await until(lambda: len(viewer.frames) >= 6)
    viewer.frames.clear()
    await hooks.ask_for_key_frame(viewer.receiver)
    await until(lambda: any(frame.is_key for frame in viewer.frames), seconds=10)


async def test_a_damaged_frame_is_dropped_and_a_key_frame_restores_the_picture(rig):
    await rig.publish()
    viewer = await rig.watch(codec="H264")
    await until(lambda: rig.metric("frames_in_total") >= 2)
    rig.relay.media.streams["a"].stream.add_video(Encoded(b"\xff" * 4, 0, is_key=False))
    await until(lambda: rig.metric("frames_dropped_total", stage="decode"))
    seen = len(viewer.frames)
    await until(lambda: len(viewer.frames) > seen + 2, seconds=10)


async def test_one_streams_failure_ends_only_that_stream(rig, caplog):
    broken, _ = await rig.publish("broken"), await rig.publish("sound")
    viewer = await rig.watch("sound")
    rig.relay.media.streams["broken"].stream.video.driver.push = lambda *_, **__: 1 / 0
    await until(lambda: broken.peer.connectionState == "closed")
    seen = len(viewer.frames)
    await until(lambda: len(viewer.frames) > seen + 2)
    assert rig.metric("streams") == 1
    assert "ZeroDivisionError" in caplog.text


async def test_delete_ends_the_viewers_frees_the_name_and_leaves_nothing(rig):
    tasks = asyncio.all_tasks()
    publisher = await rig.publish(sound=True)
    leaver, stayer = await rig.watch(), await rig.watch("a?variant=original")
    await until(lambda: leaver.frames and stayer.frames)
    parts = weakref.WeakSet(
        [rig.relay.media.streams["a"].stream, *rig.relay.media.sessions._sessions.values()]
    )
    assert (await rig.http.delete(leaver.location)).status_code == 200
    assert rig.metric("viewers") == 1
    assert (await rig.http.delete(publisher.location)).status_code == 200
    assert (await rig.http.delete(publisher.location)).status_code == 404
    await until(lambda: asyncio.all_tasks() <= tasks, seconds=10)
    assert stayer.peer.connectionState == "closed"
    assert not [thread for thread in threading.enumerate() if "decoder" in thread.name]
    assert rig.metric("streams") == rig.metric("viewers") == 0
    await until(lambda: gc.collect() is not None and not parts, seconds=10)
    await rig.publish()


@pytest.mark.parametrize("rig", [{"peer_timeout_s": 2.5}], indirect=True)
async def test_dead_and_half_open_peers_are_cleaned_up_and_live_ones_stay(rig):
    dead, _ = await rig.publish("dead"), await rig.publish("live")
    gone, stays = await rig.watch("live"), await rig.watch("live")
    await until(lambda: gone.frames and dead.peer.connectionState == "connected")
    await rig.http.post("/whip/half", content=await rig.client(Publisher).offer(), headers=SDP)
    assert (rig.metric("streams"), rig.metric("viewers")) == (3, 2)
    dead.fall_silent()
    gone.fall_silent()
    await until(lambda: (rig.metric("streams"), rig.metric("viewers")) == (1, 1), seconds=15)
    assert stays.peer.connectionState == "connected"
