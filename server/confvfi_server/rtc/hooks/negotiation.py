"""What aiortc agrees to in an offer."""

from dataclasses import replace

from aiortc import (
    RTCRtpCodecParameters,
    RTCRtpHeaderExtensionParameters,
    rtcpeerconnection,
    rtp,
    sdp,
)
from aiortc.codecs import CODECS, HEADER_EXTENSIONS
from aiortc.rtcpeerconnection import find_common_codecs, is_codec_compatible
from aiortc.rtcrtpparameters import ParametersDict, RTCRtcpFeedback

from confvfi_server.codecs.h264 import HIGH, ProfileLevel
from confvfi_server.common.frames import OPUS_CLOCK_RATE
from confvfi_server.rtc.hooks.patching import override

# Chromium with no hardware decoder offers High only as part of High 4:4:4.
_MAIN_AND_HIGH_PROFILES = ("4d001f", "640c1f", "64001f", "f4001f")
_PROFILE_PARAMETERS = {"VP9": "profile-id", "AV1": "profile"}
_CONSTRAINED_HIGH = 0x0C
_parse_profile = sdp.parse_h264_profile_level_id
_RED = RTCRtpCodecParameters("audio/red", OPUS_CLOCK_RATE, 2, payloadType=63)
PLAYOUT_DELAY = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay"
_FIR = RTCRtcpFeedback("ccm", "fir")


def accept_all_h264_profiles() -> None:
    """aiortc negotiates only Baseline, and knows neither Progressive High nor levels over 5.2."""

    def parse(text: str) -> object:
        offered = ProfileLevel.parse(text)._replace(level=HIGH.level)
        is_high = offered.profile == HIGH.profile and offered.constraints != _CONSTRAINED_HIGH
        return _parse_profile(str(HIGH if is_high else offered))

    override(sdp, "parse_h264_profile_level_id", parse)
    baseline = CODECS["video"][2]
    for profile in _MAIN_AND_HIGH_PROFILES:
        _add_video_codec("video/H264", baseline.parameters | {"profile-level-id": profile})


def accept_vp9_and_av1() -> None:
    """Profile 0 of each. aiortc carries any codec's packets, but compares only H.264's profiles."""

    def compatible(a: RTCRtpCodecParameters, b: RTCRtpCodecParameters) -> bool:
        return is_codec_compatible(a, b) and profile_number(a) == profile_number(b)

    override(rtcpeerconnection, "is_codec_compatible", compatible)
    for name, parameter in _PROFILE_PARAMETERS.items():
        _add_video_codec(f"video/{name}", {parameter: "0"})


def profile_number(codec: RTCRtpCodecParameters) -> str:
    """Of VP9 or AV1; "0" for other codecs."""
    return str(codec.parameters.get(_PROFILE_PARAMETERS.get(codec.name.upper(), ""), "0"))


def _add_video_codec(mime_type: str, parameters: ParametersDict) -> None:
    codecs = CODECS["video"]
    if all((codec.mimeType, codec.parameters) != (mime_type, parameters) for codec in codecs):
        model, rtx = codecs[:2]
        number = model.payloadType + len(codecs)  # type: ignore[operator]
        codecs.append(replace(model, mimeType=mime_type, payloadType=number, parameters=parameters))
        codecs.append(replace(rtx, payloadType=number + 1, parameters={"apt": number}))


def accept_all_payload_types() -> None:
    """aiortc answers a number under 96 with one of its own, which the peer never offered."""
    override(rtp, "DYNAMIC_PAYLOAD_TYPES", range(128))


def accept_layer_names() -> None:
    """Simulcast layers and their retransmissions are named in these header extensions."""
    for number, name in enumerate(("rtp-stream-id", "repaired-rtp-stream-id"), start=10):
        extension = RTCRtpHeaderExtensionParameters(
            number, f"urn:ietf:params:rtp-hdrext:sdes:{name}"
        )
        if extension not in HEADER_EXTENSIONS["video"]:
            HEADER_EXTENSIONS["video"].append(extension)


def accept_loss_protection() -> None:
    """RED for sound, and the header extension by which a viewer is asked to buffer."""
    if _RED not in CODECS["audio"]:
        CODECS["audio"].append(_RED)
        HEADER_EXTENSIONS["video"].append(RTCRtpHeaderExtensionParameters(12, PLAYOUT_DELAY))


def accept_full_intra_requests() -> None:
    for codec in CODECS["video"]:
        if codec.rtcpFeedback and _FIR not in codec.rtcpFeedback:
            codec.rtcpFeedback.append(_FIR)


def usable_codecs(kind: str, offered: list[RTCRtpCodecParameters]) -> list[RTCRtpCodecParameters]:
    """The offered codecs that aiortc would agree to, in the offer's order."""
    return find_common_codecs(CODECS[kind], offered)
