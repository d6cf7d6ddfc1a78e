"""Every queue is bounded, and what is left after an overflow can be decoded."""

import asyncio

import av
import pytest

from confvfi.media.frames import Image, to_picture
from confvfi_server.codecs import encoder
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.stream.egress import tracks
from confvfi_server.stream.sync.delay_line import AudioDelayLine, DelayLine
from tests.footage import psnr, scene, video_frame
from tests.server.clients import decoder_for
from tests.workers.helpers import until


def image(time):
    return Image(scene(time), video_frame(scene(time)))


async def encode(codec, count):
    frames, metrics = [], Metrics()
    coder = encoder.Encoder(codec, metrics, frames.append, pytest.fail)
    for index in range(count):
        coder.add(image(index), 3000 * index)
    await until(lambda: len(frames) == min(count, encoder.MAX_QUEUED))
    coder.close()
    return frames, metrics


@pytest.mark.parametrize("codec", Codec)
async def test_an_encoder_that_falls_behind_drops_before_encoding(codec):
    frames, metrics = await encode(codec, 10)
    dropped = metrics.registry.get_sample_value("confvfi_frames_dropped_total", {"stage": "encode"})
    assert dropped == 10 - len(frames)
    assert [frame.is_key for frame in frames] == [True, False, False, False]
    context = decoder_for(codec)
    for index, frame in enumerate(frames):
        (decoded,) = context.decode(av.Packet(frame.data))
        assert psnr(to_picture(decoded), scene(index)) > 28


async def test_a_viewer_that_falls_behind_restarts_at_a_key_frame():
    requests = []
    track = tracks.PacketTrack("video", lambda: requests.append(1))
    waiting = asyncio.create_task(track.recv())
    await asyncio.sleep(0)
    for index in range(tracks.MAX_QUEUED + 5):
        track.add(Encoded(b"old", index, is_key=index == 0))
    track.add(Encoded(b"new", 100))
    assert bytes(await waiting) == b"new"
    assert len(requests) == 2


async def test_sound_keeps_its_order_and_a_rise_in_delay_shows_in_its_timestamps():
    played = []
    line = AudioDelayLine(played.append)
    for index, delay_ms in enumerate([0, 2, 50, 51, 0]):
        line.add(Encoded(b"", 960 * index), 90 * delay_ms)
    assert len(played) == 1
    await until(lambda: len(played) == 5)
    assert [packet.timestamp / 48 for packet in played] == [0, 20, 90, 110, 130]


async def test_sound_is_left_out_with_no_hole_to_meet_a_lowered_budget():
    played = []
    line = AudioDelayLine(played.append)
    for index, cut_ms in enumerate([0, 0, 45, 45, 45, 45]):
        line.add(Encoded(bytes([index]), 960 * index), 0, 90 * cut_ms)
    assert [(p.data[0], p.timestamp / 48) for p in played] == [(0, 0), (1, 20), (4, 40), (5, 60)]


async def test_sound_that_comes_late_has_used_up_its_delay():
    played = []
    line = AudioDelayLine(played.append)
    line.add(Encoded(b"prompt", 0), 0)
    await asyncio.sleep(0.08)
    line.add(Encoded(b"60 ms late", 960), 90 * 50)
    assert len(played) == 2


async def test_an_error_in_a_delay_line_costs_one_packet():
    delivered, errors = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
    line = DelayLine(lambda packet: delivered.append(6 // packet.timestamp))
    for timestamp in (1, 0, 2, 3):
        line.add(Encoded(b"x", timestamp), 900)
    await until(lambda: len(delivered) == 3)
    assert (delivered, len(errors)) == ([6, 3, 2], 1)
