"""Plain RTP and RTCP in and out, on aiortc's receivers and senders."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from aiortc import (
    RTCRtcpParameters,
    RTCRtpCodecParameters,
    RTCRtpReceiver,
    RTCRtpSender,
)
from aiortc.rtcrtpparameters import (
    RTCRtpDecodingParameters,
    RTCRtpReceiveParameters,
    RTCRtpSendParameters,
)
from aiortc.rtp import is_rtcp

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bridges.attempt import Attempt, Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.progress import POLL_SECONDS, NotLive
from confvfi_server.bridges.rtp.peer import RtpPeer
from confvfi_server.common.frames import OPUS_CLOCK_RATE
from confvfi_server.rtc.hooks import PlainTransport
from confvfi_server.settings.bridges import CopyWhen, RtpConfig, RtpTrack


class RtpSource:
    """The peer's source. Its sockets last as long as the bridge."""

    def __init__(self, config: RtpConfig, lasting: AsyncExitStack) -> None:
        self._config = config
        self._peer = RtpPeer(config)
        lasting.callback(self._peer.close)

    async def watch(self, watch: Watch) -> None:
        self._attend(watch)
        self._peer.on_timestamp = watch.note_packet

    async def copy(self, copy: Copy) -> None:
        self._peer.on_goodbye = self._attend(copy)
        if self._config.mode is not CopyWhen.ALWAYS:
            self._peer.forget()  # what came while it was only watched
        await _Call(self._config, self._peer, copy).connect()

    def _attend(self, attempt: Attempt) -> Callable[[], None]:
        """Ends the attempt when the source has left. Returns the check for that."""
        if not self._peer.live:
            raise self._peer.absence()

        def check() -> None:
            if not self._peer.live:
                attempt.end(NotLive("The source has left"))

        attempt.spawn(_repeat(POLL_SECONDS, check))
        return check


class _Call:
    """One spell of the source being live."""

    def __init__(self, config: RtpConfig, peer: RtpPeer, copy: Copy) -> None:
        self._config = config
        self._peer = peer
        self._copy = copy
        self._sources: dict[int, PlainTransport] = {}  # by SSRC
        self._sinks: list[PlainTransport] = []

    async def connect(self) -> None:
        self._copy.cleanup.callback(self._peer.forget)
        await self._receive()
        self._copy.spawn(self._deliver())
        await self._copy.first_picture()
        await self._send()

    async def _receive(self) -> None:
        tracks = self._config.source.tracks
        receivers = {kind: self._receiver(kind, track) for kind, track in tracks.items()}
        await self._copy.take(self._config.codec, receivers["video"], receivers.get("audio"))
        for kind, track in tracks.items():
            encoding = RTCRtpDecodingParameters(ssrc=track.ssrc, payloadType=track.payload_type)
            codecs = [self._codec(kind, track)]
            await receivers[kind].receive(RTCRtpReceiveParameters(codecs, encodings=[encoding]))
            self._copy.cleanup.push_async_callback(receivers[kind].stop)

    async def _send(self) -> None:
        tracks = self._config.sink.tracks
        senders = {kind: self._sender(kind, track) for kind, track in tracks.items()}
        viewer = self._copy.give(self._config.codec, senders)
        rtcp = RTCRtcpParameters(cname=secrets.token_hex(8))  # shared, so that they play in sync
        for kind, sender in senders.items():
            await sender.send(RTCRtpSendParameters([self._codec(kind, tracks[kind])], rtcp=rtcp))
            self._copy.cleanup.push_async_callback(sender.stop)  # says BYE
        if interval := self._config.key_frame_interval_s:
            self._copy.spawn(_repeat(interval, viewer.request_key_frame))

    def _receiver(self, kind: str, track: RtpTrack) -> RTCRtpReceiver:
        transport = self._sources[track.ssrc] = PlainTransport(partial(self._peer.to_source, track))
        return transport.receiver(kind, self._config.sink.tracks[kind].ssrc)

    def _sender(self, kind: str, track: RtpTrack) -> RTCRtpSender:
        self._sinks.append(PlainTransport(partial(self._peer.to_sink, track)))
        return self._sinks[-1].sender(kind, track.ssrc)

    def _codec(self, kind: str, track: RtpTrack) -> RTCRtpCodecParameters:
        if kind == "audio":
            return RTCRtpCodecParameters("audio/opus", OPUS_CLOCK_RATE, 2, track.payload_type)
        name = f"video/{self._config.codec}"
        return RTCRtpCodecParameters(name, CLOCK_RATE, payloadType=track.payload_type)

    async def _deliver(self) -> None:
        while True:
            from_source, data = await self._peer.inbox.get()
            if not from_source:
                transports = self._sinks
            elif is_rtcp(data):
                transports = list(self._sources.values())
            else:
                transports = [self._sources[int.from_bytes(data[8:12])]]
            for transport in transports:
                await transport.take(data)


async def _repeat(seconds: float, action: Callable[[], object]) -> None:
    while True:
        await asyncio.sleep(seconds)
        action()
