"""Reads what an SFU's SDP says that it will send or take."""

import re
from dataclasses import dataclass

from aiortc.sdp import MediaDescription, SessionDescription

from confvfi_server.bridges.progress import BridgeError, Cause
from confvfi_server.common.frames import Codec
from confvfi_server.rtc import hooks

_CODECS = ", ".join(Codec)
_BANDWIDTH = re.compile(r"^b=(AS|TIAS):(\d{1,12})\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Description:
    video: Codec
    audio: str | None  # the codec's name
    max_bitrate: int | None


def undecodable(name: str) -> BridgeError:
    return BridgeError(Cause.CODEC, f"The source's video is {name}; confvfi takes {_CODECS}")


def uncarried(name: str) -> BridgeError:
    advice = "confvfi carries Opus. With sound = false, the picture is copied alone"
    return BridgeError(Cause.CODEC, f"The source's sound is {name}; {advice}")


def read_description(sdp: str, role: str) -> Description:
    """`role` is the SFU's: source or sink."""
    try:
        sections = SessionDescription.parse(sdp).media
    except Exception:  # aiortc's parser raises many kinds
        sections = []
    if not sections:
        raise BridgeError(Cause.WRONG_URL, f"The {role}'s reply is not SDP")
    video, audio = (_active(sections, kind, role) for kind in ("video", "audio"))
    usable = hooks.usable_codecs("video", video.rtp.codecs) if video else []
    names = [codec.name for codec in usable if codec.name in set(Codec)]
    if not names:
        raise BridgeError(Cause.CODEC, f"The {role} agreed to no video in {_CODECS}")
    audio_codec = audio.rtp.codecs[0].name.lower() if audio and audio.rtp.codecs else None
    return Description(Codec(names[0]), audio_codec, _max_bitrate(sdp))


def _active(sections: list[MediaDescription], kind: str, role: str) -> MediaDescription | None:
    directions = ("sendonly" if role == "source" else "recvonly", "sendrecv", None)
    for section in sections:
        if section.kind == kind and section.direction in directions and section.port:
            return section
    return None


def _max_bitrate(sdp: str) -> int | None:
    """aiortc's parser skips the bandwidth lines, of the session and of its video."""
    session, *sections = re.split(r"^m=", sdp, flags=re.MULTILINE)
    text = "".join([session, *(section for section in sections if section.startswith("video"))])
    limits = [int(n) * (1000 if unit == "AS" else 1) for unit, n in _BANDWIDTH.findall(text)]
    return min(filter(None, limits), default=None)
