"""The bytes that the encoders really produce."""

import asyncio

import numpy as np
import pytest

from confvfi.media.frames import Image
from confvfi_server.codecs.encoder import Encoder
from confvfi_server.common.frames import Codec
from confvfi_server.common.metrics import Metrics
from tests.footage import scene, video_frame

CAP, SECONDS = 120_000, 3


class Feeder:
    def __init__(self, codec, cap=None, size=(320, 180), noise=4):
        self.frames, self.timestamp = asyncio.Queue(), 0
        self.pictures = [scene(abs(index - 16) / 2, *size) for index in range(32)]
        rng = np.random.default_rng(0)
        for picture in self.pictures:  # or the finest quantizer would leave bits unused
            picture.y[:] ^= rng.integers(noise, size=picture.y.shape, dtype=np.uint8)
        self.encoder = Encoder(codec, Metrics(), self.frames.put_nowait, pytest.fail, cap)

    async def play(self, fps, real_every=1):
        """The frames of a few seconds, after one second to settle."""
        frames = []
        for index in range((1 + SECONDS) * fps):
            picture, self.timestamp = self.pictures[index % 32], self.timestamp + 90_000 // fps
            image = Image(picture, video_frame(picture), made=index % real_every > 0)
            self.encoder.add(image, self.timestamp)
            frames.append(await self.frames.get())
        return frames[fps:]


def bit_rate(frames):
    return 8 * sum(len(frame.data) for frame in frames) / SECONDS


@pytest.mark.parametrize("codec", Codec)
@pytest.mark.parametrize("rates", [(10,), (40,), (15, 60), (30, 10)], ids=str)
async def test_a_cap_is_met_and_used_at_any_frame_rate(codec, rates):
    feeder = Feeder(codec, CAP)
    for fps in rates:
        least = 0.5 if codec is Codec.AV1 else 0.7  # SVT-AV1 takes longer to find its rate
        assert least < bit_rate(await feeder.play(fps)) / CAP < 1.08


@pytest.mark.parametrize("codec", [Codec.VP8, Codec.VP9, Codec.H264])
async def test_the_rate_follows_the_publishers_with_no_key_frame(codec):
    feeder = Feeder(codec, noise=8)  # VP8 skips blocks that change less
    for rate in (200_000, 130_000, 260_000):
        feeder.encoder.source_rate = rate
        frames = await feeder.play(30, real_every=3)
        assert 0.75 < bit_rate(frames) / rate < 1.3
        assert not any(frame.is_key for frame in frames)


@pytest.mark.parametrize("codec", Codec)
@pytest.mark.parametrize("size", [(8, 8), (63, 65)], ids=str)
async def test_tiny_and_odd_pictures_are_encoded(codec, size):
    assert bit_rate(await Feeder(codec, size=size).play(2))
