"""Publishers and viewers that cost next to nothing: none of them encodes or decodes."""

import asyncio
import gc
import itertools
import random
import re
import time
from contextlib import AsyncExitStack

import httpx
from aiortc import RTCRtpCodecCapability

from confvfi.errors import ConfvfiError
from confvfi.timeline import CLOCK_RATE
from confvfi_server.bench.capacity.footage import Footage
from confvfi_server.bench.capacity.frame_timer import FrameTimer
from confvfi_server.bench.network.link import LOOPBACK
from confvfi_server.common.frames import OPUS_CLOCK_RATE, Encoded
from confvfi_server.rtc import hooks
from confvfi_server.rtc.session import Session
from confvfi_server.settings import Settings
from confvfi_server.stream.egress.tracks import PacketTrack

_VP8 = RTCRtpCodecCapability("video/VP8", CLOCK_RATE)
_OPUS = RTCRtpCodecCapability("audio/opus", OPUS_CLOCK_RATE, 2)
_SOUND, _SOUNDS_PER_SECOND = bytes(80), 50  # 32 kb/s. The relay never decodes it
_JOIN_SECONDS = 0.05  # so that handshakes alone do not overload the server
_TRACK_SECONDS = 0.5  # MediaMTX takes no viewer until it has heard every track


class Crowd(AsyncExitStack):
    """Everyone hangs up when it is left."""

    def __init__(
        self, http: httpx.AsyncClient, footage: Footage, route: str = "/{protocol}/{name}"
    ) -> None:
        super().__init__()
        self.screens: dict[str, list[FrameTimer]] = {}
        self._http = http
        self._footage, self._route = footage, route
        self._settings = Settings.model_construct(media_addresses=[LOOPBACK], peer_timeout_s=60)

    async def add_streams(self, streams: int, viewers: int) -> None:
        gc.disable()  # a collection would stop every camera
        self.callback(gc.enable)
        names = [f"bench-{index}" for index in range(streams)]
        for name in names:
            await self._publish(name)
            await asyncio.sleep(_JOIN_SECONDS)
        await asyncio.sleep(_TRACK_SECONDS)
        for name in names:
            self.screens[name] = [await self._watch(name) for _ in range(viewers)]
            await asyncio.sleep(_JOIN_SECONDS)

    async def _publish(self, name: str) -> None:
        session, key_wanted = Session(self._settings), asyncio.Event()
        video, audio = PacketTrack("video", key_wanted.set), PacketTrack("audio")
        sender = session.add_media(video, _VP8).sender
        hooks.on_key_frame_request(sender, key_wanted.set)
        hooks.send_from(sender, video.take)
        hooks.send_from(session.add_media(audio, _OPUS).sender, audio.take)
        await self._connect(session, self._route.format(protocol="whip", name=name))
        for work in (self._film(video, key_wanted), _talk(audio)):
            self.callback(asyncio.create_task(work).cancel)

    async def _watch(self, name: str) -> FrameTimer:
        session = Session(self._settings)
        video = session.add_media("video", _VP8)
        hooks.tap_audio(session.add_media("audio", _OPUS).receiver, lambda packet: None)
        await self._connect(session, self._route.format(protocol="whep", name=name))
        udp, hand_on = hooks.take_socket(video)
        [payload_type] = re.findall(r"a=rtpmap:(\d+) VP8/", session.remote_sdp)
        screen = FrameTimer(udp, int(payload_type), hand_on)
        self.callback(asyncio.create_task(screen.run()).cancel)
        return screen

    async def _connect(self, session: Session, path: str) -> None:
        self.push_async_callback(session.end)
        headers = {"Content-Type": "application/sdp"}
        response = await self._http.post(path, content=await session.offer(), headers=headers)
        if not response.is_success:
            raise ConfvfiError(f"the relay refused {path}: {response.text.strip()}")
        self.push_async_callback(self._http.delete, response.headers["Location"])
        await session.accept(response.text)
        while session.half_open:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        if not session.connected:
            raise ConfvfiError(f"{path} did not connect")

    async def _film(self, track: PacketTrack, key_wanted: asyncio.Event) -> None:
        frames, fps = self._footage
        start, place = time.monotonic() + random.random() / fps, 0  # cameras are not in step
        for index in itertools.count():
            await asyncio.sleep(start + index / fps - time.monotonic())
            place = 0 if key_wanted.is_set() else (place + 1) % len(frames)
            key_wanted.clear()
            track.add(Encoded(frames[place], index * CLOCK_RATE // fps, place == 0))


async def _talk(track: PacketTrack) -> None:
    start = time.monotonic()
    for index in itertools.count():
        await asyncio.sleep(start + index / _SOUNDS_PER_SECOND - time.monotonic())
        track.add(Encoded(_SOUND, index * OPUS_CLOCK_RATE // _SOUNDS_PER_SECOND))
