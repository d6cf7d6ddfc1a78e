"""What aiortc agrees to in an offer."""

from dataclasses import replace

from aiortc import RTCRtpCodecParameters, RTCRtpHeaderExtensionParameters, rtp, sdp
from aiortc.codecs import CODECS, HEADER_EXTENSIONS
from aiortc.rtcpeerconnection import find_common_codecs
from aiortc.rtcrtpparameters import RTCRtcpFeedback

from confvfi_server.codecs.h264 import HIGH, ProfileLevel
from confvfi_server.rtc.hooks.patching import override

# Chromium with no hardware decoder offers High only as part of High 4:4:4.
_MAIN_AND_HIGH_PROFILES = ("4d001f", "640c1f", "64001f", "f4001f")
_CONSTRAINED_HIGH = 0x0C
_parse_profile = sdp.parse_h264_profile_level_id
_FIR = RTCRtcpFeedback("ccm", "fir")


def accept_all_h264_profiles() -> None:
    """aiortc negotiates only Baseline, and knows neither Progressive High nor levels over 5.2."""

    def parse(text: str) -> object:
        offered = ProfileLevel.parse(text)._replace(level=HIGH.level)
        is_high = offered.profile == HIGH.profile and offered.constraints != _CONSTRAINED_HIGH
        return _parse_profile(str(HIGH if is_high else offered))

    override(sdp, "parse_h264_profile_level_id", parse)
    codecs = CODECS["video"]
    baseline, rtx = codecs[2:4]
    for profile in _MAIN_AND_HIGH_PROFILES:
        parameters = baseline.parameters | {"profile-level-id": profile}
        if all(codec.parameters != parameters for codec in codecs):
            number = codecs[0].payloadType + len(codecs)  # type: ignore[operator]
            codecs.append(replace(baseline, payloadType=number, parameters=parameters))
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


def accept_full_intra_requests() -> None:
    for codec in CODECS["video"]:
        if codec.rtcpFeedback and _FIR not in codec.rtcpFeedback:
            codec.rtcpFeedback.append(_FIR)


def usable_codecs(kind: str, offered: list[RTCRtpCodecParameters]) -> list[RTCRtpCodecParameters]:
    """The offered codecs that aiortc would agree to, in the offer's order."""
    return find_common_codecs(CODECS[kind], offered)
