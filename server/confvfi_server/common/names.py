"""What streams and rooms may be called. A room's streams are named `room~participant`."""

import re
from http import HTTPStatus

from confvfi_server.common.errors import HttpError

STREAM_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._~-]{0,127}$"
ROOM_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


def stream_in(room: str, participant: str) -> str:
    return f"{room}~{participant}"


def room_of(stream: str) -> str | None:
    room, separator, _ = stream.partition("~")
    return room if separator else None


def check_stream(name: str) -> str:
    if not re.fullmatch(STREAM_PATTERN, name):
        reason = "A stream's name is a letter or digit, then up to 127 of those or . _ ~ -"
        raise HttpError(HTTPStatus.BAD_REQUEST, reason)
    return name


def check_room(name: str) -> str:
    if not re.fullmatch(ROOM_PATTERN, name):
        reason = "A room's name is a letter or digit, then up to 63 of those or . _ -"
        raise HttpError(HTTPStatus.BAD_REQUEST, reason)
    return name
