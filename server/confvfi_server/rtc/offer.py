"""Reads a client's SDP offer, and refuses one that the relay cannot serve."""

import re
from dataclasses import dataclass
from http import HTTPStatus

from aiortc import RTCRtpCodecCapability, RTCRtpCodecParameters, RTCRtpSender
from aiortc.rtcpeerconnection import is_rejected
from aiortc.sdp import MediaDescription, SessionDescription

from confvfi.timeline import CLOCK_RATE
from confvfi_server.codecs.h264 import CONSTRAINED_BASELINE, HIGH, ProfileLevel
from confvfi_server.common.errors import HttpError
from confvfi_server.common.frames import Codec
from confvfi_server.rtc import hooks
from confvfi_server.rtc.sdp import normalize

MAX_LINES = 1000  # a browser writes about 250; aiortc's parser is quadratic in them
_CANDIDATES = re.compile(r"^a=(candidate:|end-of-candidates).*\n?", re.MULTILINE)
_NEEDED = {
    "video": "VP8, VP9 or AV1 in profile 0, or H.264 Baseline, Main or High (8-bit 4:2:0) in "
    "packetization mode 1",
    "audio": "Opus",
}
_CARRIED: dict[str, set[str]] = {"video": set(Codec), "audio": {"opus"}}
_NOT_MEDIA = {"rtx", "red", "ulpfec", "flexfec-03", "cn", "telephone-event"}
_EVERYWHERE = (Codec.VP8, Codec.H264)  # an encode in these is the likeliest to be shared
_RTCP_TYPES = range(64, 96)  # with the marker bit, they read as RTCP (RFC 5761, section 4)

hooks.accept_all_h264_profiles()
hooks.accept_all_payload_types()
hooks.accept_loss_protection()
hooks.accept_vp9_and_av1()


@dataclass(frozen=True)
class PayloadFormat:
    """One payload type of an offer, which the relay can use."""

    capability: RTCRtpCodecCapability  # aiortc's own entry for it
    profile: ProfileLevel | None  # for H.264, as offered
    any_level: bool  # the answer may name a higher level


@dataclass(frozen=True)
class Offer:
    """An offer that the relay can serve."""

    sdp: str
    formats: list[PayloadFormat]  # of video, in the client's order of preference
    audio: RTCRtpCodecCapability | None

    def choose(self, codec: Codec, profile: ProfileLevel | None = None) -> PayloadFormat:
        """The first format that takes such a stream as it is, or at least its codec."""

        def misfit(offered: PayloadFormat) -> tuple[bool, ...]:
            too_plain = bool(profile and offered.profile and not offered.profile.decodes(profile))
            name = offered.capability.name
            return name != codec, too_plain and name == codec, name not in _EVERYWHERE

        return min(self.formats, key=misfit)


def codecs_to_offer(
    kind: str, first: str, profile: ProfileLevel | None
) -> list[RTCRtpCodecCapability]:
    """For an offer of the relay's own. An SFU labels a stream with the first that it takes."""

    def misfit(codec: RTCRtpCodecCapability) -> tuple[bool, ...]:
        if not (profile and codec.name == first == Codec.H264):
            return (codec.name != first,)
        label = _profile(codec)
        return False, not label.decodes(profile), label[:2] != profile[:2]

    known = RTCRtpSender.getCapabilities(kind).codecs
    return sorted((codec for codec in known if codec.name not in _NOT_MEDIA), key=misfit)


def malformed(cause: object) -> HttpError:
    return HttpError(HTTPStatus.BAD_REQUEST, f"The offer is not valid SDP for WebRTC: {cause}")


def read_offer(body: bytes, direction: str) -> Offer:
    """`direction` is the client's: sendonly to publish, recvonly to watch."""
    if len(body.decode(errors="replace").splitlines()) > MAX_LINES:
        raise HttpError(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The offer has over {MAX_LINES} lines"
        )
    try:
        # The relay answers whoever reaches it with the right ICE password. Without the client's
        # candidates it never sends to an address, or looks up a name, that an offer supplies.
        sdp = _CANDIDATES.sub("", normalize(body.decode("utf-8-sig")))
        description = SessionDescription.parse(sdp)
    except Exception as error:  # aiortc's parser raises many kinds
        raise malformed(error) from error
    if not (sections := description.media):
        raise malformed("it has no media sections")
    mids = {section.rtp.muxId for section in sections}
    if any(not mids.issuperset(group.items) for group in description.group):
        raise malformed("it groups a media section that it does not have")
    for section in sections:
        if section.kind not in (*_CARRIED, "application"):
            raise malformed(f"it has a section of {section.kind}")
        if any(not codec.parameters.get("packetization-mode", "0") for codec in section.rtp.codecs):
            raise malformed("packetization-mode has no value")
    video, audio = (_section(sections, kind, direction) for kind in ("video", "audio"))
    if video is None:
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"The offer has no {direction} video")
    formats = _formats(video, direction)
    return Offer(sdp, formats, _formats(audio, direction)[0].capability if audio else None)


def _section(
    sections: list[MediaDescription], kind: str, direction: str
) -> MediaDescription | None:
    found = [section for section in sections if section.kind == kind]
    if len(found) > 1:
        reason = f"The offer has {len(found)} {kind} sections; a stream carries one"
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    if not found or is_rejected(found[0]):
        return None
    if found[0].dtls is None:
        raise malformed(f"its {kind} section has no DTLS set-up")
    return found[0] if found[0].direction in (direction, "sendrecv") else None


def _formats(section: MediaDescription, direction: str) -> list[PayloadFormat]:
    offered = [codec for codec in section.rtp.codecs if codec.name.lower() not in _NOT_MEDIA]
    if formats := [usable for c in offered if (usable := _format(section.kind, c, direction))]:
        return formats
    names = ", ".join(sorted(set(map(_describe, offered)))) or "of no known codec"
    raise HttpError(
        HTTPStatus.UNPROCESSABLE_ENTITY,
        f"The offer's {section.kind} is {names}; the relay needs {_NEEDED[section.kind]}",
    )


def _format(kind: str, offered: RTCRtpCodecParameters, direction: str) -> PayloadFormat | None:
    ours = next(iter(hooks.usable_codecs(kind, [offered])), None)
    if not ours or ours.name not in _CARRIED[kind] or offered.payloadType in _RTCP_TYPES:
        return None
    profile = _profile(offered) if ours.name == Codec.H264 else None
    if profile and direction == "sendonly" and not HIGH.decodes(profile):
        return None
    capability = RTCRtpCodecCapability(
        ours.mimeType, ours.clockRate, ours.channels, ours.parameters
    )
    return PayloadFormat(
        capability, profile, offered.parameters.get("level-asymmetry-allowed") == "1"
    )


def _profile(codec: RTCRtpCodecParameters | RTCRtpCodecCapability) -> ProfileLevel:
    return ProfileLevel.parse(codec.parameters.get("profile-level-id", CONSTRAINED_BASELINE))


def _describe(codec: RTCRtpCodecParameters) -> str:
    """A codec's name, with whatever else may be the reason for refusing it."""
    name = codec.name
    if name.upper() == Codec.H264:
        try:
            name = f"H.264 {_profile(codec).name} ({_profile(codec)})"
        except ValueError as error:
            raise malformed(error) from error
        if (mode := codec.parameters.get("packetization-mode", "0")) != "1":
            name += f" in packetization mode {mode}"
    if (number := hooks.profile_number(codec)) != "0":
        name += f" in profile {number}"
    if codec.payloadType in _RTCP_TYPES:
        name += f" as payload type {codec.payloadType}, which clashes with RTCP"
    if codec.clockRate != CLOCK_RATE and codec.mimeType.startswith("video"):
        name += f" at a clock rate of {codec.clockRate}"
    return name
