"""The network suite's ruler, on viewings whose faults are known."""

import av
import pytest

from confvfi.media.frames import Image
from confvfi_server.bench.network.landscape import Landscape
from confvfi_server.bench.network.link import Conditions, Link
from confvfi_server.bench.network.viewing import Viewing
from confvfi_server.codecs.encoder import Encoder
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics
from tests.workers.helpers import until


async def test_a_freeze_costs_psnr_but_no_sharpness_and_late_sound_is_measured():
    scene, like, frames = Landscape(3), av.VideoFrame(2, 2, "yuv420p"), []
    coder = Encoder(Codec.VP8, Metrics(), frames.append, pytest.fail)
    for index in range(60):
        coder.add(Image(scene.picture(index / 30), like), 3000 * index)
        await until(lambda index=index: len(frames) > index)
    coder.close()

    def summary(stall=0, sound_late=0, unheard=()):
        viewing = Viewing()
        viewing.video.note_report(0, 100)
        viewing.audio.note_report(0, 100 + sound_late)
        for index, frame in enumerate(frames):
            viewing.video.add(0.05 + max(index / 30, 1 + stall if index >= 30 else 0), frame)
        for index in sorted(set(range(100)) - set(unheard)):
            viewing.audio.add(index / 50, Encoded(str(index / 50).encode(), 960 * index))
        return viewing.summary(scene, 0.4, 1.6)

    even, faulty = summary(), summary(stall=0.3)
    assert even["psnr_db"] == pytest.approx(even["sharpness_db"], abs=0.3)
    assert (even["freezes"], even["sync_ms"], even["delay_ms"]) == (0, 0, 50)
    assert (even["sound_lost_pct"], summary(unheard=range(50, 58))["sound_lost_pct"]) == (0, 10)
    assert faulty["sharpness_db"] == pytest.approx(even["sharpness_db"], abs=0.3)
    assert faulty["psnr_db"] < even["psnr_db"] - 3
    assert (faulty["freezes"], faulty["frozen_s"]) == (1, 0.33)
    assert faulty["delay_ms"] > 200  # the jitter buffer has grown
    assert summary(sound_late=0.08)["sync_ms"] == -80


async def test_two_links_lose_the_same_media_whatever_reports_pass_between():
    def carried(report_every):
        link = Link()
        link.conditions = Conditions(loss=0.2)
        link._deliver = lambda target: None
        for number in range(200):
            link._carry(bytes([128, 96, number]), "viewer")
            if number % report_every == 0:
                link._carry(bytes([128, 200]), "viewer")
        return [packet[2] for packet in link._lanes["viewer"].packets if packet[1] == 96]

    assert carried(7) == carried(11)
    assert 140 < len(carried(7)) < 180
