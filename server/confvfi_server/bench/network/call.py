"""The two ends of a measured call, each joined to the relay through its own link."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

import av
from aiortc import RTCRtpCodecCapability, RTCRtpReceiver

from confvfi.media.frames import Image
from confvfi.timeline import CLOCK_RATE
from confvfi_server.bench.network.landscape import Landscape
from confvfi_server.bench.network.link import Link
from confvfi_server.bench.network.viewing import PACKETS_A_SECOND, ReceivedTrack, Viewing
from confvfi_server.common.frames import OPUS_CLOCK_RATE, Clocks, Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import now
from confvfi_server.control.relay import Relay
from confvfi_server.host.media_host import Answer
from confvfi_server.rtc import hooks, wiring
from confvfi_server.rtc.session import Session
from confvfi_server.stream.egress.channel import Channel, Variant
from confvfi_server.stream.upstream import Upstream

_VP8 = RTCRtpCodecCapability("video/VP8", CLOCK_RATE)
_OPUS = RTCRtpCodecCapability("audio/opus", OPUS_CLOCK_RATE, 2)
_NAME = "bench"


class Call(AsyncExitStack):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._started = now()

    @property
    def seconds(self) -> float:
        return self._since_start(now())

    async def publish(self, landscape: Landscape, fps: float) -> Link:
        """Like a browser, the publisher resends packets and follows the relay's estimate."""
        session = Session(self._relay.settings)
        clocks = Clocks(
            lambda time: round(self._since_start(time) * CLOCK_RATE),
            lambda time: round(self._since_start(time) * OPUS_CLOCK_RATE),
        )
        upstream = Upstream(Codec.VP8, Metrics(), lambda: None, session.close)
        camera = Channel(upstream, clocks, adaptive=True)
        camera.set_direct(False)
        uplink = camera.join(Codec.VP8, session.close)
        self.callback(camera.leave, uplink)
        video, audio = session.add_media(uplink.video, _VP8), session.add_media(uplink.audio, _OPUS)
        wiring.serve(camera, uplink, video.sender, audio.sender)
        self.callback(asyncio.create_task(self._speak(camera)).cancel)
        self.callback(asyncio.create_task(self._film(landscape, fps, camera)).cancel)
        return await self._connect(session, partial(self._relay.publish, _NAME))

    async def watch(self, variant: Variant, viewing: Viewing) -> Link:
        session = Session(self._relay.settings)
        self._record(session.add_media("video", _VP8).receiver, hooks.tap_video, viewing.video)
        self._record(session.add_media("audio", _OPUS).receiver, hooks.tap_audio, viewing.audio)
        return await self._connect(session, partial(self._relay.watch, _NAME, variant))

    def _since_start(self, time: int) -> float:
        return (time - self._started) / CLOCK_RATE

    def _record(
        self, receiver: RTCRtpReceiver, tap: Callable[..., None], track: ReceivedTrack
    ) -> None:
        tap(receiver, lambda media: track.add(self.seconds, media))
        hooks.on_sender_report(receiver, track.note_report)

    async def _connect(self, session: Session, post: Callable[[bytes], Awaitable[Answer]]) -> Link:
        self.push_async_callback(session.end)
        answer, link = await post((await session.offer()).encode()), Link()
        self.push_async_callback(self._relay.media.sessions.find(_NAME, answer.session_id).end)
        await session.accept(await link.reroute(answer.sdp))
        self.callback(link.close)
        return link

    async def _film(self, landscape: Landscape, fps: float, camera: Channel) -> None:
        like = av.VideoFrame(2, 2, "yuv420p")
        for index in itertools.count():
            await asyncio.sleep(index / fps - self.seconds)
            image = Image(landscape.picture(index / fps), like)
            camera.show(image, round(index / fps * CLOCK_RATE))

    async def _speak(self, camera: Channel) -> None:
        """The relay never decodes sound, so each packet can simply name its instant."""
        for index in itertools.count():
            instant = index / PACKETS_A_SECOND
            await asyncio.sleep((index + 1) / PACKETS_A_SECOND - self.seconds)
            camera.play(Encoded(f"{instant:80.2f}".encode(), round(instant * OPUS_CLOCK_RATE)))
