"""People in a LiveKit room, on its Python SDK."""

import asyncio
import itertools

import numpy as np
from livekit import rtc

from confvfi_server.bridges.livekit.tokens import COPY_OF
from tests.workers.helpers import until


class Person:
    def __init__(self):
        self.room = rtc.Room()
        self.fps, self.size = 10, (320, 180)
        self._filming = None

    async def join(self, url, token):
        await self.room.connect(url, token)
        self.me = self.room.local_participant
        return self

    async def film(self, fps=10, **options):
        self.fps, source = fps, rtc.VideoSource(*self.size)
        self.camera = rtc.LocalVideoTrack.create_video_track("camera", source)
        self._filming = asyncio.create_task(self._film(source))
        encoding = rtc.VideoEncoding(max_bitrate=500_000, max_framerate=60)
        options = rtc.TrackPublishOptions(
            source="SOURCE_CAMERA", video_encoding=encoding, simulcast=False, **options
        )
        await self.me.publish_track(self.camera, options)
        return self

    @property
    def copies(self):
        """Each copy in the room, with its publication."""
        everyone = self.room.remote_participants.values()
        copies = [one for one in everyone if COPY_OF in one.attributes]
        return [(copy, track) for copy in copies for track in copy.track_publications.values()]

    async def ask_for_copy(self):
        """As the client helper does. Returns its track."""
        await until(lambda: self.copies)
        copy, publication = self.copies[-1]
        await self.me.publish_data("on", topic="confvfi", destination_identities=[copy.identity])
        await until(lambda: publication.track)
        return publication.track

    async def leave(self):
        if self._filming:
            self._filming.cancel()
        await self.room.disconnect()

    async def _film(self, source):
        """A bright tile slides to and fro on a grey ramp."""
        for index in itertools.count():
            width, height = self.size
            pixels = np.full((height * 3 // 2, width), 128, np.uint8)
            pixels[:height] = np.linspace(20, 90, width)
            left = 20 + 6 * abs(index % 24 - 12)
            pixels[40:90, left : left + 50] = 230
            frame = rtc.VideoFrame(width, height, rtc.VideoBufferType.I420, pixels.tobytes())
            source.capture_frame(frame)
            await asyncio.sleep(1 / self.fps)
