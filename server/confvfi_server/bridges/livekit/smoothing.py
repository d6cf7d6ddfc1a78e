"""A copy's frames: from the camera's track, through a stream, to its publisher."""

import asyncio
import time

from livekit import rtc

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.livekit.connection import end_with, join
from confvfi_server.bridges.livekit.frames import I420, to_image
from confvfi_server.bridges.livekit.publisher import Publisher
from confvfi_server.bridges.livekit.rooms import Address
from confvfi_server.bridges.livekit.stats import POLL_SECONDS, inbound_stats, round_trip, track_of
from confvfi_server.bridges.progress import NotLive
from confvfi_server.bridges.web import farewell
from confvfi_server.codecs.decoder import MAX_PIXELS
from confvfi_server.settings.bridges import LiveKitConfig
from confvfi_server.stream.decoded import DecodedStream

_MAX_WAITING = 4  # frames
# The server ends or mutes a track with tiny frames, on which the SDK aborts the process.
_MIN_SIDE = 64
_TOP_LAYER_SECONDS = 1  # a sender that is short of bits or CPU leaves that layer out
_ASKING_SECONDS = 3  # for viewers to ask, before a copy counts as unwatched
_RESIZE_SECONDS = 3  # a new size has lasted
_CODEC_SECONDS = 0.02  # to decode a frame, and to encode and send it


class Smoothing:
    _stream: DecodedStream

    def __init__(
        self,
        config: LiveKitConfig,
        address: Address,
        publication: rtc.RemoteTrackPublication,
        copy: Copy,
    ) -> None:
        self._config, self._address = config, address
        self._publication, self._copy = publication, copy
        self._track = track_of(publication)
        self._publisher = Publisher(config.max_bitrate)

    async def start(self) -> None:
        """Returns once the copy is published."""
        copy, publication, publisher = self._copy, self._publication, self._publisher
        codec = publication.mime_type.removeprefix("video/").upper()
        self._stream = await copy.take_decoded(codec, publisher.send)
        frames = rtc.VideoStream(self._track, capacity=_MAX_WAITING, format=I420)
        copy.cleanup.push_async_callback(frames.aclose)
        copy.spawn(self._feed(frames))
        give_up, stats = time.monotonic() + _TOP_LAYER_SECONDS, self._stream.stats
        await copy.until(lambda: self._stream.has_picture)
        address = self._address
        token = tokens.for_copy(self._config, address.room, address.identity, address.track)
        await join(publisher.room, self._config.url, token, copy.cleanup)
        end_with(publisher.room, copy)
        await copy.until(
            lambda: (
                1.5 * max(stats.size) > max(publication.width, publication.height)
                or time.monotonic() > give_up
            )
        )
        await publisher.publish(*stats.size)
        copy.cleanup.push_async_callback(farewell, publisher.hand_back)
        copy.spawn(self._keep_up())

    async def _feed(self, frames: rtc.VideoStream) -> None:
        async for event in frames:
            width, height = event.frame.width, event.frame.height
            if min(width, height) < _MIN_SIDE or width * height > MAX_PIXELS:
                continue
            # The frame's playout time, which a room with a short playout delay leaves at zero.
            seconds = event.timestamp_us / 1e6 or time.monotonic()
            self._publisher.rotation = event.rotation
            self._stream.add(to_image(event.frame), round(seconds * CLOCK_RATE))

    async def _keep_up(self) -> None:
        """With the viewers, the picture's size and the delay."""
        stream, publisher = self._stream, self._publisher
        started = same_size_at = time.monotonic()
        last = await inbound_stats(self._publication)
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if track_of(self._publication) is not self._track:
                raise NotLive("The camera's subscription has started again")
            now = time.monotonic()
            if publisher.viewers or now - started > _ASKING_SECONDS:
                stream.viewers = len(publisher.viewers)
            if stream.stats.size == publisher.size:
                same_size_at = now
            elif now - same_size_at > _RESIZE_SECONDS:
                await publisher.publish(*stream.stats.size)
            stats = await inbound_stats(self._publication)
            if frames := stats.jitter_buffer_emitted_count - last.jitter_buffer_emitted_count:
                buffered = (stats.jitter_buffer_delay - last.jitter_buffer_delay) / frames
                held = stream.pipeline.timeline.delay / CLOCK_RATE
                travel = await round_trip(self._track) + _CODEC_SECONDS
                await publisher.announce_delay(1000 * (buffered + held + travel))
            last = stats
