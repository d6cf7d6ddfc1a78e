"""Reads a client's SDP offer, and refuses one that the relay cannot serve."""

import re
from dataclasses import dataclass
from http import HTTPStatus

from aiortc import RTCRtpCodecCapability, RTCRtpCodecParameters
from aiortc.sdp import MediaDescription, SessionDescription

from confvfi_server.common.errors import HttpError
from confvfi_server.common.frames import Codec
from confvfi_server.rtc import hooks

MAX_LINES = 1000  # a browser writes about 250; aiortc's parser is quadratic in them
_CANDIDATES = re.compile(r"^a=(candidate:|end-of-candidates).*\n?", re.MULTILINE)
_NEEDED = {"video": "VP8, or H.264 in packetization mode 1", "audio": "Opus"}
_CARRIED: dict[str, set[str]] = {"video": set(Codec), "audio": {"opus"}}
_NOT_MEDIA = {"rtx", "red", "ulpfec", "flexfec-03", "CN", "telephone-event"}

hooks.accept_all_h264_profiles()


@dataclass(frozen=True)
class Offer:
    sdp: str
    video: dict[Codec, RTCRtpCodecCapability]  # in the client's order of preference
    audio: RTCRtpCodecCapability | None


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
        sdp = _CANDIDATES.sub("", "\r\n".join([*body.decode().splitlines(), ""]))
        description = SessionDescription.parse(sdp)
    except Exception as error:  # aiortc's parser raises many kinds
        raise malformed(error) from error
    if not (sections := description.media):
        raise malformed("it has no media sections")
    mids = {section.rtp.muxId for section in sections}
    if any(not mids.issuperset(group.items) for group in description.group):
        raise malformed("it groups a media section that it does not have")
    video, audio = (_section(sections, kind, direction) for kind in ("video", "audio"))
    if video is None:
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"The offer has no {direction} video")
    codecs: dict[Codec, RTCRtpCodecCapability] = {}
    for codec in _carried_codecs(video):
        codecs.setdefault(Codec(codec.name), codec)
    return Offer(sdp, codecs, _carried_codecs(audio)[0] if audio else None)


def _section(
    sections: list[MediaDescription], kind: str, direction: str
) -> MediaDescription | None:
    found = [section for section in sections if section.kind == kind]
    if len(found) > 1:
        reason = f"The offer has {len(found)} {kind} sections; a stream carries one"
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    if found and found[0].dtls is None:
        raise malformed(f"its {kind} section has no DTLS set-up")
    return found[0] if found and found[0].direction in (direction, "sendrecv", None) else None


def _carried_codecs(section: MediaDescription) -> list[RTCRtpCodecCapability]:
    usable = hooks.usable_codecs(section.kind, section.rtp.codecs)
    if carried := [_capability(codec) for codec in usable if codec.name in _CARRIED[section.kind]]:
        return carried
    offered = sorted({codec.name for codec in section.rtp.codecs} - _NOT_MEDIA)
    raise HttpError(
        HTTPStatus.UNPROCESSABLE_ENTITY,
        f"The offer's {section.kind} is {', '.join(offered) or 'of no known codec'}; "
        f"the relay needs {_NEEDED[section.kind]}",
    )


def _capability(codec: RTCRtpCodecParameters) -> RTCRtpCodecCapability:
    return RTCRtpCodecCapability(codec.mimeType, codec.clockRate, codec.channels, codec.parameters)
