"""The WebRTC connections of a watch or a copy, whatever carries their SDP."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from aiortc import RTCRtpReceiver, RTCRtpSender, RTCRtpTransceiver

from confvfi_server.bridges.attempt import Attempt, Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import Description, read_description, uncarried
from confvfi_server.bridges.progress import BridgeError, CannotTake, Cause, NotLive
from confvfi_server.codecs.h264 import ProfileLevel
from confvfi_server.rtc import hooks
from confvfi_server.rtc.offer import codecs_to_offer, read_offer
from confvfi_server.rtc.session import Session
from confvfi_server.stream.egress.channel import Variant

Exchange = Callable[[str], Awaitable[str]]  # takes our offer, and returns the SFU's answer
_BRIEF_SECONDS = 1.5  # a source that leaves sooner has more likely turned us away


async def pull(attempt: Watch | Copy, exchange: Exchange, *, audio: bool) -> None:
    """Receive from a source that answers our offer."""
    leg = _Leg(attempt, "source")
    video = leg.add("video").receiver
    # Not only Opus: MediaMTX gives a silent source a PCMU track, and insists that it be taken.
    audio_receiver = leg.add("audio").receiver if audio else None
    answer = await exchange(await leg.session.offer())
    await _take(attempt, read_description(answer, "source"), video, audio_receiver)
    await leg.session.accept(answer)
    await leg.connect()


async def subscribe(
    attempt: Watch | Copy, sdp: str, reply: Callable[[str], Awaitable[object]]
) -> None:
    """Receive from a source that has made the offer."""
    leg = _Leg(attempt, "source")
    offered = read_description(sdp, "source")
    offer = replace(read_offer(sdp.encode(), "sendonly"), sdp=sdp)  # with its candidates
    video = leg.session.add_media("video", offer.choose(offered.video).capability).receiver
    audio = leg.session.add_media("audio", offer.audio).receiver if offer.audio else None
    await _take(attempt, offered, video, audio)
    await reply(await leg.session.answer(offer))
    await leg.connect()


async def push(copy: Copy, exchange: Exchange) -> None:
    """Publish the copy, once it has a picture."""
    await copy.first_picture()
    leg = _Leg(copy, "sink")
    profile = copy.stream.channels[Variant.SMOOTH].profile
    senders = {"video": leg.add_sender("video", copy.stream.codec, profile)}
    if copy.stream.has_audio:
        senders["audio"] = leg.add_sender("audio", first="opus")
    answer = await exchange(await leg.session.offer())
    agreed = read_description(answer, "sink")
    if copy.stream.has_audio and agreed.audio != "opus":
        raise BridgeError(Cause.CODEC, "The sink takes no Opus sound; set sound = false")
    copy.give(agreed.video, senders, agreed.max_bitrate)
    await leg.session.accept(answer)
    await leg.connect()


async def _take(
    attempt: Watch | Copy, source: Description, video: RTCRtpReceiver, audio: RTCRtpReceiver | None
) -> None:
    if isinstance(attempt, Watch):
        hooks.tap_timestamps(video, attempt.note_packet)
        return
    if audio and source.audio not in ("opus", None):
        error = uncarried(str(source.audio).upper())
        hooks.tap_audio(audio, lambda packet: attempt.end(error))
    await attempt.take(source.video, video, audio if source.audio == "opus" else None)


class _Leg:
    """One WebRTC session. It ends with its attempt, and ends it."""

    def __init__(self, attempt: Attempt, role: str) -> None:
        self.session = Session(attempt.media.settings)
        self._attempt = attempt
        self._role = role
        self._connected_at: float | None = None
        self.session.on_close(lambda: attempt.end(self._why_closed()))
        attempt.cleanup.push_async_callback(self.session.end)

    def add(
        self, kind: str, first: str = "", profile: ProfileLevel | None = None
    ) -> RTCRtpTransceiver:
        return self.session.add_media(kind, *codecs_to_offer(kind, first, profile))

    def add_sender(
        self, kind: str, first: str, profile: ProfileLevel | None = None
    ) -> RTCRtpSender:
        transceiver = self.add(kind, first, profile)
        transceiver.direction = "sendonly"
        return transceiver.sender

    async def connect(self) -> None:
        await self._attempt.until(lambda: self.session.connected)
        self._connected_at = time.monotonic()

    def _why_closed(self) -> Exception:
        if self._connected_at is None:
            advice = "check that UDP reaches the addresses that it announces"
            return BridgeError(Cause.NO_MEDIA, f"No media path to the {self._role}: {advice}")
        if self._role == "source" and time.monotonic() - self._connected_at < _BRIEF_SECONDS:
            advice = "MediaMTX does so when H.264 has B-frames"
            return CannotTake(Cause.NO_MEDIA, f"The source hung up at once; {advice}")
        if self._role == "source":
            return NotLive("The source has left")
        return BridgeError(Cause.DISCONNECTED, "The sink hung up or fell silent")
