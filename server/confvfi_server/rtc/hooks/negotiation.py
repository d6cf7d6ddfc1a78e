"""What aiortc agrees to in an offer."""

from dataclasses import replace

from aiortc import RTCRtpCodecParameters, RTCRtpHeaderExtensionParameters
from aiortc.codecs import CODECS, HEADER_EXTENSIONS
from aiortc.rtcpeerconnection import find_common_codecs
from aiortc.rtcrtpparameters import RTCRtcpFeedback

_MAIN_AND_HIGH_PROFILES = ("4d001f", "640c1f", "64001f")
_FIR = RTCRtcpFeedback("ccm", "fir")


def accept_all_h264_profiles() -> None:
    """aiortc negotiates only Baseline, though its decoder reads Main and High too."""
    codecs = CODECS["video"]
    baseline, rtx = codecs[2:4]
    for profile in _MAIN_AND_HIGH_PROFILES:
        parameters = baseline.parameters | {"profile-level-id": profile}
        if all(codec.parameters != parameters for codec in codecs):
            number = codecs[0].payloadType + len(codecs)  # type: ignore[operator]
            codecs.append(replace(baseline, payloadType=number, parameters=parameters))
            codecs.append(replace(rtx, payloadType=number + 1, parameters={"apt": number}))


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
