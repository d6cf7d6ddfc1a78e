"""The bytes that the encoders really produce."""

import asyncio

import pytest

from confvfi.media.frames import Image
from confvfi_server.codecs.encoder import Encoder
from confvfi_server.common.frames import Codec
from confvfi_server.common.metrics import Metrics
from tests.footage import scene, video_frame

CAP, SECONDS = 120_000, 3


@pytest.mark.parametrize("codec", Codec)
@pytest.mark.parametrize("rates", [(10,), (30,), (40,), (60,), (15, 60)], ids=str)
async def test_a_cap_is_met_and_used_at_any_frame_rate(codec, rates):
    frames, timestamp = asyncio.Queue(), 0
    pictures = [scene(abs(index - 16) / 2, 320, 180) for index in range(32)]
    encoder = Encoder(codec, Metrics(), frames.put_nowait, pytest.fail, CAP)
    for fps in rates:
        sizes = []
        for index in range((1 + SECONDS) * fps):
            picture, timestamp = pictures[index % 32], timestamp + 90_000 // fps
            encoder.add(Image(picture, video_frame(picture)), timestamp)
            sizes.append(len((await frames.get()).data))
        share = 8 * sum(sizes[fps:]) / SECONDS / CAP
        assert share < (1.05 if codec is Codec.H264 else 1.2)  # libvpx swings more widely
        assert share > 0.7 or len(rates) > 1
    encoder.close()
