"""A panning scene, and a measure of how much true motion a copy of it shows."""

import asyncio
from fractions import Fraction
from functools import cache

import av
import numpy as np

from confvfi.media.frames import to_picture
from tests.footage import scene, video_frame
from tests.server.clients import Paced, decoder_for
from tests.workers.helpers import soon

FPS, SIZE, SPEED = 10, (192, 112), 8
PERIOD = 4 * SIZE[0] // SPEED  # frames until the mirrored scene repeats
_THIRDS = 3 * PERIOD


def picture(index):
    return scene(index % PERIOD - PERIOD / 2, *SIZE, speed=SPEED)


class Pan(Paced):
    kind = "video"

    def __init__(self, zoom=1):
        super().__init__(FPS)
        self.size = [zoom * side for side in SIZE]

    async def recv(self):
        index = await self.next_index()
        frame = video_frame(picture(index)).reformat(*self.size)
        frame.pts, frame.time_base = index, Fraction(1, FPS)
        return frame


def _middle(plane):
    return plane[8:-8, 16:-16].astype(np.float32).ravel()


@cache
def _truth():
    return np.stack([_middle(picture(third / 3).y) for third in range(_THIRDS)])


def instant(luma):
    """Which third of a frame it shows, or None if it is no nearer to it than a cross-fade is."""
    truth, seen = _truth(), _middle(luma)
    third = int(np.argmin(np.einsum("ij,ij->i", truth, truth) - 2 * truth @ seen))
    if phase := third % 3:
        before, after = truth[third - phase], truth[(third - phase + 3) % _THIRDS]
        fade = before + (after - before) * phase / 3
        if np.mean((seen - truth[third]) ** 2) > 0.5 * np.mean((fade - truth[third]) ** 2):
            return None
    return third


class Motion:
    """Counts by media time, so a slow machine takes longer but scores the same."""

    def __init__(self, codec):
        self._decoder = decoder_for(codec)
        self._seen = 0
        self._last = None
        self.moves = []  # seconds at which the scene was where that timestamp says it should be

    def add(self, frames):
        """`frames` is everything received so far, as (bytes, seconds)."""
        for data, seconds in frames[self._seen :]:
            for frame in self._decoder.decode(av.Packet(data)):
                self._judge(instant(to_picture(frame.reformat(*SIZE)).y), seconds)
        self._seen = len(frames)

    def best_second(self):
        times = np.array(self.moves)
        return max(
            (np.sum((times >= start) & (times < start + 0.99)) for start in times), default=0
        )

    def _judge(self, third, seconds):
        if third is None:
            return
        if self._last:
            steps = round((seconds - self._last[1]) * 3 * FPS)
            if steps > 0 and (third - self._last[0]) % _THIRDS == steps:
                self.moves.append(seconds)
        self._last = third, seconds


def received(viewer):
    first = viewer.frames[0].timestamp if viewer.frames else 0
    return [(frame.data, (frame.timestamp - first) % 2**32 / 90_000) for frame in viewer.frames]


async def assert_smooth(frames, codec="VP8"):
    """Wait for a second of the stream in which 28 pictures or more show true motion."""
    motion, give_up = Motion(codec), soon(120)
    while motion.best_second() < 28:
        assert soon(0) < give_up, f"the best second had {motion.best_second()} true pictures"
        await asyncio.sleep(0.25)
        await asyncio.to_thread(motion.add, frames())  # the relay shares this event loop
