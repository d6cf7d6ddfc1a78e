"""The two ends of a measured call, each joined to the relay through its own link."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

import av
from aiortc import RTCRtpCodecCapability

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bench.landscape import Landscape
from confvfi_server.bench.link import Link
from confvfi_server.channel import Channel
from confvfi_server.frames import Codec, Encoded, Image
from confvfi_server.metrics import Metrics
from confvfi_server.relay import Answer, Relay
from confvfi_server.rtc import hooks, wiring
from confvfi_server.rtc.session import Session
from confvfi_server.stream import Variant

_VP8 = RTCRtpCodecCapability("video/VP8", CLOCK_RATE)
_NAME = "bench"

Arrival = tuple[float, Encoded]  # seconds on the camera's clock


class Call(AsyncExitStack):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    async def publish(self, landscape: Landscape, fps: float) -> Link:
        """Like a browser, the publisher resends packets and follows the relay's estimate."""
        session = Session(self._relay.settings)
        camera = Channel(Codec.VP8, Metrics(), lambda: None, session.close, adaptive=True)
        camera.set_direct(False)
        uplink = camera.join(Codec.VP8, session.close)
        self.callback(camera.leave, uplink)
        wiring.serve(camera, uplink, session.add_media(uplink.video, _VP8).sender)
        self.callback(asyncio.create_task(self._film(landscape, fps, camera)).cancel)
        return await self._connect(session, partial(self._relay.publish, _NAME))

    async def watch(self, variant: Variant, arrivals: list[Arrival]) -> Link:
        session = Session(self._relay.settings)
        receiver = session.add_media("video", _VP8).receiver
        hooks.tap_video(receiver, lambda frame: arrivals.append((self.seconds, frame)))
        return await self._connect(session, partial(self._relay.watch, _NAME, variant))

    async def _connect(self, session: Session, post: Callable[[bytes], Awaitable[Answer]]) -> Link:
        self.push_async_callback(session.end)
        answer, link = await post((await session.offer()).encode()), Link()
        self.push_async_callback(self._relay.sessions.find(_NAME, answer.session_id).end)
        await session.accept(await link.reroute(answer.sdp))
        self.callback(link.close)
        return link

    async def _film(self, landscape: Landscape, fps: float, camera: Channel) -> None:
        like = av.VideoFrame(2, 2, "yuv420p")
        for index in itertools.count():
            await asyncio.sleep(index / fps - self.seconds)
            image = Image(landscape.picture(index / fps), like)
            camera.show(image, round(index / fps * CLOCK_RATE))
