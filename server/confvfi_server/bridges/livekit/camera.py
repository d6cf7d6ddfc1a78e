"""One person's camera: a subscription that its watch and its copy share."""

import asyncio
import time
from contextlib import suppress

from livekit import rtc

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bridges.attempt import Attempt, Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.livekit.connection import Listener
from confvfi_server.bridges.livekit.rooms import Address
from confvfi_server.bridges.livekit.smoothing import Smoothing
from confvfi_server.bridges.livekit.stats import POLL_SECONDS, inbound_stats
from confvfi_server.bridges.livekit.timing import Reading, Timing
from confvfi_server.bridges.progress import CannotTake, Cause, NotLive
from confvfi_server.common.timers import now
from confvfi_server.settings.bridges import LiveKitConfig

_SUBSCRIBE_SECONDS = 10
_TOP, _SMALLEST = rtc.VideoQuality.VIDEO_QUALITY_HIGH, rtc.VideoQuality.VIDEO_QUALITY_LOW


class Camera:
    """The `Source` of a LiveKit bridge."""

    def __init__(self, config: LiveKitConfig, address: Address) -> None:
        self._config, self._address = config, address
        self._wanting_top: set[Attempt] = set()

    async def watch(self, watch: Watch) -> None:
        publication = await self._subscribe(watch)
        self._want_top(publication, watch, True)
        watch.spawn(self._note_timing(publication, watch))

    async def copy(self, copy: Copy) -> None:
        publication = await self._subscribe(copy)
        self._want_top(publication, copy, True)
        await Smoothing(self._config, self._address, publication, copy).start()

    async def _subscribe(self, attempt: Attempt) -> rtc.RemoteTrackPublication:
        if self._address.encrypted:
            raise CannotTake(Cause.CODEC, "The video is end-to-end encrypted")
        room = await Listener.room_for(attempt, self._config, self._address.room)
        person = room.remote_participants.get(self._address.identity)
        if not person or not (publication := person.track_publications.get(self._address.track)):
            raise NotLive("The camera has left")
        attempt.cleanup.callback(self._want_top, publication, attempt, False)
        publication.set_subscribed(True)
        with suppress(TimeoutError):
            async with asyncio.timeout(_SUBSCRIBE_SECONDS):
                await attempt.until(lambda: publication.track)
        return publication

    async def _note_timing(self, publication: rtc.RemoteTrackPublication, watch: Watch) -> None:
        fps = self._config.controls.fps or watch.media.settings.fps
        timing, clock = Timing(fps, layered=publication.simulcasted), 0
        while True:
            stats = await inbound_stats(publication)
            gaps = stats.total_inter_frame_delay, stats.total_squared_inter_frame_delay
            reading = Reading(stats.frames_decoded, *gaps, stats.frame_height)
            steps = [round(gap * CLOCK_RATE) for gap in timing.gaps(reading, time.monotonic())]
            clock = max(clock, now() - sum(steps) - CLOCK_RATE // 2)  # a pause is in no total
            for step in steps:
                clock += step
                watch.note_frame(clock, clock)
            self._want_top(publication, watch, timing.needs_top_layer)
            await asyncio.sleep(POLL_SECONDS / 2 if timing.slow else POLL_SECONDS)

    def _want_top(self, publication: rtc.RemoteTrackPublication, who: Attempt, wants: bool) -> None:
        if wants != (who in self._wanting_top):
            self._wanting_top ^= {who}
            if publication.simulcasted and publication.track:
                publication.set_video_quality(_TOP if self._wanting_top else _SMALLEST)
