"""Repairs to a peer's SDP, where it is valid or common and aiortc would still trip on it."""

import re

_DIRECTION = re.compile(r"^a=(?:sendrecv|sendonly|recvonly|inactive)\r\n", re.MULTILINE)
_MID = re.compile(r"^a=mid:(.*)\r$", re.MULTILINE)
_GROUP = re.compile(r"^(a=group:\S+) (.*)\r$", re.MULTILINE)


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
