"""The participant that publishes one camera's copy."""

import asyncio
from typing import Any

from livekit import rtc
from livekit.rtc.participant import PublishTrackError

from confvfi.media.frames import Image
from confvfi.timeline import CLOCK_RATE
from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.livekit.connection import uninterrupted
from confvfi_server.bridges.livekit.frames import to_sdk_frame
from confvfi_server.bridges.progress import BridgeError, Cause

_TOPIC = "confvfi"
_BITRATE_AT_720P = 1_700_000  # as LiveKit's clients have it
_MAX_FPS = 120  # the pipeline has set the pace
_DELAY_STEP_MS = 10  # everyone in the room is told of each change


class Publisher:
    """Only those who ask may subscribe, so a client without the helper never gets the copy."""

    def __init__(self, max_bitrate: int | None) -> None:
        self.room = rtc.Room()
        self.viewers: set[str] = set()
        self.size = (0, 0)  # as published
        self.rotation: Any = 0  # the camera's; the SDK's two types for it disagree
        self._max_bitrate = max_bitrate
        self._source: rtc.VideoSource | None = None
        self._track: rtc.LocalVideoTrack | None = None
        self._delay_ms = 0
        self._unwatched = asyncio.Event()
        self.room.on("data_received", self._hear)
        self.room.on("participant_disconnected", lambda gone: self._allow(gone.identity, False))

    def send(self, image: Image, time: int) -> None:
        if self._source:
            time_us = time * 1_000_000 // CLOCK_RATE
            frame = to_sdk_frame(image)
            self._source.capture_frame(frame, timestamp_us=time_us, rotation=self.rotation)

    async def publish(self, width: int, height: int) -> None:
        """Layers are fixed when a track is published, so a new size needs a new track."""
        participant, old = self.room.local_participant, self._track
        self._tell_server()
        self.size, self._source = (width, height), rtc.VideoSource(width, height)
        self._track = rtc.LocalVideoTrack.create_video_track(_TOPIC, self._source)
        bitrate = round(_BITRATE_AT_720P * (width * height / (1280 * 720)) ** 0.75)
        options = rtc.TrackPublishOptions(
            simulcast=True,
            video_encoding=rtc.VideoEncoding(
                max_bitrate=min(bitrate, self._max_bitrate or bitrate), max_framerate=_MAX_FPS
            ),
            degradation_preference=rtc.DegradationPreference.MAINTAIN_FRAMERATE_AND_RESOLUTION,  # type: ignore[arg-type]
        )
        if old:
            await uninterrupted(participant.unpublish_track(old.sid))
        try:
            await uninterrupted(participant.publish_track(self._track, options))
        except PublishTrackError as error:
            raise BridgeError(Cause.REFUSED, f"Cannot publish the copy: {error}") from None

    async def announce_delay(self, ms: float) -> None:
        """Viewers hold the original's sound back by this much."""
        if abs(ms - self._delay_ms) >= _DELAY_STEP_MS:
            self._delay_ms = round(ms)
            attributes = {tokens.DELAY: str(self._delay_ms)}
            await uninterrupted(self.room.local_participant.set_attributes(attributes))

    async def hand_back(self) -> None:
        """The copy plays on until its viewers have the original again, so that none freezes."""
        if self.viewers and self.room.isconnected():
            attributes = {tokens.LEAVING: "1"}
            await uninterrupted(self.room.local_participant.set_attributes(attributes))
            await self._unwatched.wait()

    def _hear(self, packet: rtc.DataPacket) -> None:
        if packet.topic == _TOPIC and packet.participant:
            self._allow(packet.participant.identity, packet.data == b"on")

    def _allow(self, identity: str, allowed: bool) -> None:
        if allowed != (identity in self.viewers):
            self.viewers ^= {identity}
            self._unwatched.clear() if self.viewers else self._unwatched.set()
            self._tell_server()

    def _tell_server(self) -> None:
        self.room.local_participant.set_track_subscription_permissions(
            allow_all_participants=False,
            participant_permissions=[
                rtc.ParticipantTrackPermission(participant_identity=identity, allow_all=True)
                for identity in self.viewers
            ],
        )
