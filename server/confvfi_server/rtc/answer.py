"""The SDP answer: what the relay adds to the one that aiortc writes."""

import re

from confvfi_server.codecs.h264 import ProfileLevel
from confvfi_server.common.frames import Codec
from confvfi_server.rtc.offer import PayloadFormat

# In kb/s. Left to its default of 300, a browser needs half a minute to reach 720p.
_START_BIT_RATE = 1500
_SECTION = re.compile(r"^m=video .*?(?=^m=|\Z)", re.MULTILINE | re.DOTALL)
_CODEC = re.compile(rf"^a=rtpmap:(\d+) (?:{'|'.join(Codec)})/", re.MULTILINE)
_SIMULCAST = re.compile(r"^a=simulcast:send ([\w~;,-]+)\r?$", re.MULTILINE)


def label_profile(answer: str, agreed: PayloadFormat, sent: ProfileLevel | None = None) -> str:
    """Name H.264 as it was offered, but at the level `sent` if allowed (RFC 6184, section 8.2.2).

    aiortc would always say 3.1.
    """
    if not (label := agreed.profile):
        return answer
    if sent and agreed.any_level:
        label = label._replace(level=max(label.level, sent.level))
    return re.sub(r"(?<=profile-level-id=)\w+", str(label), answer)


def tune_answer(answer: str, offer: str) -> str:
    """Ask for a brisk start, and accept every simulcast layer: an offer does not rank them."""
    return _SECTION.sub(lambda video: _set_start_bit_rate(video[0]) + _accept_layers(offer), answer)


def _set_start_bit_rate(section: str) -> str:
    hint = f"x-google-start-bitrate={_START_BIT_RATE}"
    for number in _CODEC.findall(section):
        section, found = re.subn(rf"(a=fmtp:{number} [^\r\n]*)", rf"\1;{hint}", section)
        if not found:
            section += f"a=fmtp:{number} {hint}\r\n"
    return section


def _accept_layers(offer: str) -> str:
    if not (layers := _SIMULCAST.search(offer)):
        return ""
    names = re.findall(r"[\w-]+", layers[1])
    lines = [*(f"a=rid:{name} recv" for name in names), f"a=simulcast:recv {layers[1]}"]
    return "".join(f"{line}\r\n" for line in lines)
