import asyncio
import subprocess
import sys
from fractions import Fraction

import pytest
from aiortc import AudioStreamTrack, MediaStreamTrack, RTCConfiguration, RTCPeerConnection
from aiortc.mediastreams import MediaStreamError

from confvfi.errors import ConfvfiError
from confvfi.media.frames import to_picture
from confvfi_server.track import SmoothedTrack
from tests.footage import page, psnr, scene, video_frame
from tests.test_api import EXAMPLES

STEPS = 30


class Camera(MediaStreamTrack):
    """Every third step of a pan that swings to and fro, at 10 fps."""

    kind = "video"

    def __init__(self, frames=10**9, picture=scene):
        super().__init__()
        self.sent, self.frames = 0, frames
        self.picture = picture
        self.start = None

    async def recv(self):
        loop = asyncio.get_running_loop()
        self.start = self.start or loop.time()
        await asyncio.sleep(self.start + self.sent / 10 - loop.time())
        if self.sent == self.frames:
            raise MediaStreamError
        frame = video_frame(self.picture(abs(3 * self.sent % (2 * STEPS) - STEPS)))
        frame.pts, frame.time_base = self.sent, Fraction(1, 10)
        self.sent += 1
        return frame


async def test_the_manuals_track_gains_the_steps_that_the_camera_skips():
    names = {"camera": Camera(), "connection": RTCPeerConnection(RTCConfiguration([]))}
    exec(EXAMPLES[1], names)
    track, truths = names["smoothed"], [scene(step) for step in range(STEPS + 1)]
    times, unseen = [], set()
    while len(unseen) < 10:
        frame = await track.recv()
        times.append(frame.pts)
        score, step = max((psnr(to_picture(frame), truth), i) for i, truth in enumerate(truths))
        if step % 3 and score > 33:
            unseen.add(step)
    assert times == sorted(set(times))

    track.stop()
    await names["connection"].close()
    with pytest.raises(MediaStreamError):
        await track.recv()


async def test_every_real_frame_comes_out_before_the_track_ends():
    track, pictures = SmoothedTrack(Camera(frames=4)), []

    async def read_all():
        while True:
            pictures.append(to_picture(await track.recv()))

    with pytest.raises(MediaStreamError):
        await read_all()
    for step in range(STEPS, STEPS - 12, -3):
        assert any((picture.y == scene(step).y).all() for picture in pictures)
    assert track.readyState == "ended"


async def test_a_screen_share_is_neither_filled_nor_delayed():
    track = SmoothedTrack(Camera(picture=page))
    for sent in range(15):
        picture = to_picture(await track.recv())
        assert picture.same_samples(page(abs(3 * sent % (2 * STEPS) - STEPS)))
        assert track.delay_ms == 0
    track.stop()


def test_the_track_leaves_prometheus_alone():
    check = "import sys, confvfi_server.track; print('prometheus_client' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"


def test_sound_is_refused():
    with pytest.raises(ConfvfiError, match="only video"):
        SmoothedTrack(AudioStreamTrack())
