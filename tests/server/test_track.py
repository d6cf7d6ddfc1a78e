import asyncio
from fractions import Fraction

import pytest
from aiortc import AudioStreamTrack, MediaStreamTrack, RTCConfiguration, RTCPeerConnection
from aiortc.mediastreams import MediaStreamError

from confvfi.errors import ConfvfiError
from confvfi.media.frames import to_picture
from confvfi_server.track import SmoothedTrack
from tests.footage import psnr, scene, video_frame
from tests.test_api import EXAMPLES

STEPS = 30


class Camera(MediaStreamTrack):
    """Every third step of a pan that swings to and fro, at 10 fps."""

    kind = "video"

    def __init__(self, frames=10**9):
        super().__init__()
        self.sent, self.frames = 0, frames
        self.start = None

    async def recv(self):
        loop = asyncio.get_running_loop()
        self.start = self.start or loop.time()
        await asyncio.sleep(self.start + self.sent / 10 - loop.time())
        if self.sent == self.frames:
            raise MediaStreamError
        frame = video_frame(scene(abs(3 * self.sent % (2 * STEPS) - STEPS)))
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


def test_sound_is_refused():
    with pytest.raises(ConfvfiError, match="only video"):
        SmoothedTrack(AudioStreamTrack())
