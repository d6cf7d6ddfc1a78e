"""Who is in which room. A room exists while someone is in it."""

import asyncio
import hashlib
import secrets
import unicodedata
from collections import deque
from dataclasses import dataclass, field
from http import HTTPStatus

from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import room_of, stream_in

MAX_NAME_LENGTH = 40
_REMOVALS_KEPT = 1024


@dataclass(frozen=True)
class Presence:
    """What a member tells the room about themselves."""

    live: bool = False
    muted: bool = False
    camera_off: bool = False
    sharing: bool = False
    stalled: bool = False  # their video connection has gone quiet


@dataclass(eq=False)
class Member:
    room: str
    stream: str
    name: str
    id: str  # the digest of a key that only the member's tab knows: it outlasts a reconnection
    presence: Presence = field(default_factory=Presence)
    present: bool = True
    updated: asyncio.Event = field(default_factory=asyncio.Event)  # set when the room has changed


class Rooms:
    def __init__(self, max_room_size: int, max_members: int) -> None:
        self._max_room_size = max_room_size
        self._max_members = max_members
        self._rooms: dict[str, list[Member]] = {}
        self._removed: deque[tuple[str, str]] = deque(maxlen=_REMOVALS_KEPT)

    def members(self, room: str) -> list[Member]:
        return list(self._rooms.get(room, ()))

    def publisher_of(self, stream: str) -> Member | None:
        return next(
            (one for one in self.members(room_of(stream) or "") if one.stream == stream), None
        )

    def enter(self, room: str, name: str, key: str, former_name: str = "") -> Member:
        """Someone who comes back with their key takes over from their dead connection."""
        identity = hashlib.sha256(key.encode()).hexdigest()[:24]
        self.check_not_removed(room, identity)
        for ghost in self.members(room):
            if ghost.id == identity:
                self.leave(ghost)
        if len(self.members(room)) >= self._max_room_size:
            raise _full(f"This room is full: it holds {self._max_room_size} people.")
        if sum(map(len, self._rooms.values())) >= self._max_members:
            raise _full(f"The server is full: it holds {self._max_members} people.")
        stream = stream_in(room, secrets.token_hex(6))
        member = Member(room, stream, _tidy(name) or self._guest_name(room, former_name), identity)
        self._rooms.setdefault(room, []).append(member)
        self._announce(room)
        return member

    def update(self, member: Member, presence: Presence) -> None:
        if presence != member.presence:
            member.presence = presence
            self._announce(member.room)

    def leave(self, member: Member) -> None:
        if not member.present:
            return
        member.present = False
        self._announce(member.room)
        self._rooms[member.room].remove(member)
        if not self._rooms[member.room]:
            del self._rooms[member.room]

    def remove(self, member: Member) -> None:
        """They leave, and their key no longer opens the room."""
        self._removed.append((member.room, member.id))
        self.leave(member)

    def check_not_removed(self, room: str, identity: str) -> None:
        if (room, identity) in self._removed:
            raise HttpError(HTTPStatus.GONE, "The operator has removed you from this call.")

    def _announce(self, room: str) -> None:
        for member in self.members(room):
            member.updated.set()

    def _guest_name(self, room: str, former_name: str) -> str:
        taken = {member.name for member in self.members(room)}
        names = (f"Guest {number}" for number in range(1, len(taken) + 2))
        return next(name for name in (_tidy(former_name), *names) if name and name not in taken)


def _tidy(name: str) -> str:
    """One line, without the controls that would turn the text around it backwards."""
    reordering = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
    kept = (
        character
        for character in " ".join(name.split())
        if unicodedata.category(character) != "Cc"
        and unicodedata.bidirectional(character) not in reordering
    )
    return "".join(kept).strip()[:MAX_NAME_LENGTH]


def _full(reason: str) -> HttpError:
    return HttpError(HTTPStatus.TOO_MANY_REQUESTS, reason)
