"""Repairs to SDP: a peer's, where aiortc would trip on it, and aiortc's own."""

import re

_DIRECTION = re.compile(r"^a=(?:sendrecv|sendonly|recvonly|inactive)\r\n", re.MULTILINE)
_MID = re.compile(r"^a=mid:(.*)\r$", re.MULTILINE)
_GROUP = re.compile(r"^(a=group:\S+) (.*)\r$", re.MULTILINE)
_OPUS = re.compile(r"^a=rtpmap:(\d+) opus/.*\n", re.MULTILINE)
_RED = re.compile(r"^a=rtpmap:(\d+) red/.*\n", re.MULTILINE)


def describe_opus(own: str, offer: str) -> str:
    """Add FEC, stereo, NACK and RED's format. `offer` is empty if `own` is the offer.

    A browser sends two channels, at twice the bits, to whoever asks; so stereo is only agreed to.
    It offers no NACK for sound, but resends if the answer has it.
    """
    if not (opus := _OPUS.search(own)):
        return own
    number, parameters = opus[1], "minptime=10;useinbandfec=1"
    if not offer or "stereo=1" in offer or "a=sendonly" in own:
        parameters += ";stereo=1;sprop-stereo=1"
    own = own.replace(
        opus[0], f"{opus[0]}a=rtcp-fb:{number} nack\r\na=fmtp:{number} {parameters}\r\n"
    )
    return _RED.sub(rf"\g<0>a=fmtp:\1 {number}/{number}\r\n", own)


def normalize(sdp: str) -> str:
    text = "".join(f"{line.rstrip()}\r\n" for line in sdp.splitlines())
    session, *sections = re.split(r"^(?=m=)", text, flags=re.MULTILINE)
    mids = set(_MID.findall(text))
    if len(mids) == len(sections):  # ffmpeg 8.0 bundles "0 1" even when it sends only video
        session = _GROUP.sub(
            lambda group: " ".join([group[1], *(m for m in group[2].split() if m in mids)]) + "\r",
            session,
        )
    # A section takes the session's direction, and that is sendrecv (RFC 8866, section 6.7).
    default = next(iter(_DIRECTION.findall(session)), "a=sendrecv\r\n")
    return session + "".join(s if _DIRECTION.search(s) else s + default for s in sections)
