"""A stream decodes only what it needs, and steps aside when a stage cannot keep up."""

import asyncio
import itertools
import time
from dataclasses import replace
from fractions import Fraction

import av
import pytest

from confvfi.pipeline.controls import Controls, Mode
from confvfi.timeline import Real
from confvfi_server.codecs import decoder, encoder
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.stream import encode_tracker
from confvfi_server.stream.driver import live_pipeline
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.stats import Stats
from tests.footage import page, scene, video_frame
from tests.workers.helpers import until


class Sender:
    """Feeds a stream with no sockets. Like ffmpeg, it sends one key frame, whatever is asked."""

    def __init__(self, rig, entry):
        self.asked, self.sent, self.tasks = [], [], []
        self.stream = rig.relay.media.open_stream(
            entry,
            Codec.VP8,
            has_audio=False,
            ask_for_key=lambda: self.asked.append(1),
            disconnect=pytest.fail,
        )
        self.coder = None

    def watch(self, *, connects=True):
        """Returns the list of the frames that a new viewer is sent."""
        viewer, frames = self.stream.channels[Variant.SMOOTH].join(Codec.VP8, lambda: None), []

        async def read():
            while True:
                frames.append(await viewer.video.take())

        if connects:
            viewer.video.connected = True
            self.tasks.append(asyncio.create_task(read()))
        return frames

    def send(self, picture, timestamp):
        if not self.coder:
            self.coder = av.CodecContext.create("libvpx", "w")
            self.coder.width, self.coder.height = picture.width, picture.height
            self.coder.pix_fmt, self.coder.time_base = "yuv420p", Fraction(1, 90_000)
            self.coder.gop_size, self.coder.framerate = 10**6, Fraction(30)
            self.coder.thread_count, self.coder.bit_rate = 1, 3_000_000
            self.coder.options = {"deadline": "realtime", "lag-in-frames": "0", "cpu-used": "-8"}
        frame = video_frame(picture)
        frame.pts = timestamp
        [packet] = self.coder.encode(frame)
        self.sent.append(bytes(packet))
        self.stream.add_video(Encoded(bytes(packet), timestamp, packet.is_keyframe))

    def film(self, fps, draw=scene):
        async def run(start):
            for index in itertools.count():
                await asyncio.sleep(start + index / fps - time.monotonic())
                self.send(draw(index), index * 90_000 // fps)

        self.tasks.append(asyncio.create_task(run(time.monotonic())))
        return self.tasks[-1]

    def forwarded(self, frames):
        return all(frame.data in self.sent for frame in frames)

    def count(self, method):
        return self.stream.status().frames[method]


@pytest.fixture
async def sender(warm):
    entry = await warm.relay.media.admit("a", "whip")
    sender = Sender(warm, entry)
    yield sender
    for task in sender.tasks:
        task.cancel()
    warm.relay.media.release(entry)


@pytest.fixture
def decoded(monkeypatch):
    frames, decode = [], decoder.Decoder._decode
    monkeypatch.setattr(
        decoder.Decoder, "_decode", lambda self, frame: frames.append(frame) or decode(self, frame)
    )
    return frames


def slow_down(monkeypatch, owner, name, seconds):
    work = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: time.sleep(seconds) or work(*given))


async def test_an_unwatched_stream_is_judged_by_its_timing_and_then_decoded_from_memory(
    sender, decoded, warm
):
    sender.watch(connects=False)
    sender.film(10)
    await until(lambda: sender.stream.benefit > 0.1)
    status = sender.stream.status()
    assert (status.reason, status.width, status.input_fps > 0) == ("unwatched", 160, True)
    assert len(decoded) < len(sender.sent) / 2
    assert warm.metric("encode_seconds_count") == warm.relay.pool.counts["rendered"] == 0
    frames = sender.watch()
    await until(lambda: frames and sender.count("interpolated"))


async def test_a_copy_would_not_help_a_screen_share(sender):
    sender.film(10, page)
    await until(lambda: len(sender.sent) > 5 and sender.stream.has_picture)
    assert sender.stream.benefit == 0


async def test_a_healthy_streams_first_stall_is_predicted(sender):
    frames, camera = sender.watch(), sender.film(30)
    await until(lambda: len(frames) > 20 and sender.stream.pipeline.timeline.blind)
    camera.cancel()
    await until(lambda: sender.count("predicted") and not sender.forwarded(frames))


async def test_a_sender_that_begins_to_repeat_frames_at_full_rate_is_filled(sender):
    sender.watch()
    sender.film(30, lambda index: scene(index if index < 30 else index // 3 * 3))
    await until(lambda: sender.count("interpolated") > 10 and sender.stream.status().input_fps < 20)


async def test_a_paused_relay_does_not_blame_the_sender(sender):
    frames, _ = sender.watch(), sender.film(30)
    await until(lambda: len(frames) > 10 and not sender.stream.pipeline.obstacle)
    time.sleep(0.2)  # noqa: ASYNC251
    await until(lambda: len(frames) > 30)
    assert sender.forwarded(frames)
    assert (sender.stream.mode, sender.stream.status().added_delay_ms) == (Mode.FORWARDING, 0)


async def test_a_model_that_is_too_slow_costs_nothing(sender, warm):
    sender.stream.video.driver.worker._ladder = lambda model: [model]
    sender.stream.video.driver.worker.set_model("fine")
    frames, _ = sender.watch(), sender.film(10)
    await until(lambda: sender.stream.status().reason == "slow_model" and len(frames) > 10)
    assert sender.forwarded(frames)
    assert sender.stream.status().added_delay_ms == sender.stream.benefit == 0
    assert warm.metric("encode_seconds_count") == 0


async def test_an_encoder_that_cannot_keep_up_gives_way_and_its_drops_are_not_counted_as_sent(
    sender, monkeypatch
):
    slow_down(monkeypatch, encoder.Encoder, "_encode", 0.1)
    frames, _ = sender.watch(), sender.film(15)
    await until(lambda: sender.stream.status().unfilled.get("slow_encoder"))
    status = sender.stream.status()
    assert sum(status.frames.values()) - status.frames["held"] <= len(frames) + 2
    await until(lambda: sender.stream.mode is Mode.FORWARDING and sender.asked)
    assert sender.stream.status().reason == "slow_encoder"


@pytest.mark.parametrize(("ms_each", "reason"), [(2, None), (80, "slow_encoder")])
def test_drops_in_one_burst_are_no_slow_encoder(monkeypatch, ms_each, reason):
    pipeline = live_pipeline(Controls(30, 150, "auto"))
    stats = Stats(Metrics(), pipeline.timeline)
    box = encode_tracker.EncodeTracker(stats, pipeline.pace)
    for index in range(24):
        monkeypatch.setattr(encode_tracker, "now", lambda index=index: 45 * ms_each * index)
        box.add(Real(frame=None, index=index, time=index, due=0))
        if index % 2:
            box.note_sent(index)
    assert (stats.frames["real"], stats.unfilled, pipeline.obstacle) == (
        12,
        {"slow_encoder": 12},
        reason,
    )


async def test_a_decoder_that_cannot_keep_up_gives_way(sender, monkeypatch):
    slow_down(monkeypatch, av, "Packet", 0.04)
    frames, _ = sender.watch(), sender.film(30)
    await until(lambda: sender.stream.status().reason == "slow_decoder")
    assert sender.forwarded(frames)


async def test_frames_are_kept_only_so_long_and_then_a_key_frame_is_asked_for(sender, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_FRAMES", 4)
    sender.film(30)
    await until(lambda: len(sender.sent) > 15 and not sender.stream.video.driver.worker.refusal)
    assert sender.stream.video._decoding.decoder.backlog <= 4
    assert not sender.asked
    sender.watch()
    await until(lambda: sender.asked)


async def test_what_cannot_be_decoded_is_forwarded_without_begging_for_key_frames(sender):
    frames = sender.watch()
    huge = Encoded(b"\x10\x02\0\x9d\x01\x2a" + (8000).to_bytes(2, "little") * 2 + bytes(40), 0)
    assert decoder.MAX_PIXELS < 8000**2
    for index in range(3):
        sender.stream.add_video(replace(huge, timestamp=3000 * index))
    await until(lambda: sender.stream.video._decoding.decoder.undecodable)
    sender.stream.add_video(Encoded(b"\1delta", 9000, is_key=False))
    await until(lambda: len(frames) == 4)
    assert (frames[-1].data, sender.stream.status().reason) == (b"\1delta", "undecodable")
