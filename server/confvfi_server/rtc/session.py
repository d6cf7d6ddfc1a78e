"""One client's WebRTC connection, from its offer to its end."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiortc import (
    MediaStreamTrack,
    RTCConfiguration,
    RTCPeerConnection,
    RTCRtpCodecCapability,
    RTCRtpTransceiver,
    RTCSessionDescription,
)

from confvfi.tasks import Tasks
from confvfi.timeline import CLOCK_RATE
from confvfi_server.common.errors import HttpError
from confvfi_server.common.frames import OPUS_CLOCK_RATE
from confvfi_server.rtc import addresses, hooks
from confvfi_server.rtc.handshake import Handshake
from confvfi_server.rtc.offer import Offer, malformed
from confvfi_server.rtc.sdp import describe_opus, normalize
from confvfi_server.settings import Settings

_REPAIRS = {
    "video": RTCRtpCodecCapability("video/rtx", CLOCK_RATE),
    "audio": RTCRtpCodecCapability("audio/red", OPUS_CLOCK_RATE, 2),
}
_CHECKS_PER_TIMEOUT = 8


class Session:
    """A peer connection that ends when told to, when the client hangs up, or after a silence."""

    def __init__(self, settings: Settings) -> None:
        self.remote_sdp = ""
        self._settings = settings
        self._peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))  # None means Google's
        self.handshake = Handshake(self._peer, settings.peer_timeout_s)
        self._peer.on("connectionstatechange", self._state_changed)
        self._on_close: list[Callable[[], object]] = []
        self._ending = asyncio.Event()
        self._negotiating = asyncio.Lock()
        self.tasks = Tasks()
        self.finished = asyncio.create_task(self._live())

    @property
    def connected(self) -> bool:
        return self._peer.connectionState == "connected"

    @property
    def half_open(self) -> bool:
        return not self.connected and not self._ending.is_set()

    def add_media(
        self, source: str | MediaStreamTrack, *codecs: RTCRtpCodecCapability
    ) -> RTCRtpTransceiver:
        """Send a track, or receive a kind of media, in one of `codecs`."""
        direction = "recvonly" if isinstance(source, str) else "sendonly"
        transceiver = self._peer.addTransceiver(source, direction)
        transceiver.setCodecPreferences([*codecs, _REPAIRS[transceiver.kind]])
        return transceiver

    async def answer(self, offer: Offer) -> str:
        async with self._negotiation():
            await self._take(offer.sdp, "offer")
            return await self._describe()

    async def offer(self) -> str:
        async with self._negotiation():
            return await self._describe()

    async def accept(self, answer: str) -> None:
        async with self._negotiation():
            await self._take(answer, "answer")

    def on_close(self, callback: Callable[[], object]) -> None:
        self._on_close.append(callback)

    def close(self) -> None:
        """Takes effect at once. The sockets are closed by the time `finished` is done."""
        self._ending.set()
        while self._on_close:
            self._on_close.pop()()

    async def end(self) -> None:
        self.close()
        await asyncio.wait([self.finished])

    @asynccontextmanager
    async def _negotiation(self) -> AsyncIterator[None]:
        async with self._negotiating:
            try:
                yield
            except Exception as error:  # aiortc raises many kinds at SDP that it dislikes
                self.close()
                if isinstance(error, addresses.NoPort):
                    raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, str(error), 5) from error
                raise malformed(error) from error

    async def _take(self, sdp: str, kind: str) -> None:
        self.remote_sdp = sdp
        hooks.describe_sources(self._peer, sdp := normalize(sdp))
        await self._peer.setRemoteDescription(RTCSessionDescription(sdp, kind))

    async def _describe(self) -> str:
        addresses.place(self._peer, self._settings)
        # ffmpeg answers no consent checks. They guard those who are sent media, and it is not.
        if all(part.direction == "recvonly" for part in self._peer.getTransceivers()):
            hooks.outlive_consent(self._peer)
        await self._peer.setLocalDescription()
        return describe_opus(self._peer.localDescription.sdp, self.remote_sdp)

    def _state_changed(self) -> None:
        if self.connected:
            hooks.receive_directly(self._peer)
        elif self._peer.connectionState in ("failed", "closed"):
            self.close()

    async def _live(self) -> None:
        timeout = self._settings.peer_timeout_s
        heard, heard_at = 0, time.monotonic()
        while not self._ending.is_set():
            try:
                await asyncio.wait_for(self._ending.wait(), timeout / _CHECKS_PER_TIMEOUT)
            except TimeoutError:
                if self.connected and (signs := hooks.packets_heard(self._peer)) != heard:
                    heard, heard_at = signs, time.monotonic()
                elif time.monotonic() - heard_at >= timeout:
                    self.close()
        async with self._negotiating:  # or sockets being opened would be left behind
            await self._peer.close()
