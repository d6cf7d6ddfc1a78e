"""Sits in one VideoRoom as a publisher that never publishes, and so hears of those that do."""

import secrets
import socket
from contextlib import AsyncExitStack
from functools import partial
from hashlib import sha256
from urllib.parse import quote

from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.follower import FollowedSource, Seats
from confvfi_server.bridges.janus.feed import MARK, FeedSource, JanusFeed
from confvfi_server.bridges.janus.session import JanusSession, revealed, room_request
from confvfi_server.bridges.janus.transports import Json
from confvfi_server.bridges.progress import BridgeError, Cause, Progress, State
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import ALL_ROOMS, JanusConfig

_SPARE_SEATS = 1  # for whoever comes next; a copy then makes way before the one after
_ID_BYTES = 6  # JavaScript holds integers exactly up to 2^53
_UNCOUNTED = Seats(0, "The room is private, so its seats are unknown: set publishers or admin_key")


class Room:
    """A room's publishers, and the seats that they leave for copies."""

    def __init__(self, bridge: Bridge, config: JanusConfig, web: Web, room: int | str) -> None:
        self.prefix = f"{quote(str(room), safe='')}/" if config.room == ALL_ROOMS else ""
        self.joined = False
        self._bridge, self._config, self._web, self._room = bridge, config, web, room
        self._capacity: int | None = None
        self._private_id = 0
        self._publishers: dict[str, Json] = {}
        self._salt = secrets.token_hex()

    def set_capacity(self, publishers: int | None) -> None:
        if publishers != self._capacity:
            self._capacity = publishers
            self._follow()

    async def attend(self, progress: Progress) -> None:
        janus = JanusSession(self._config, self._web)
        async with AsyncExitStack() as cleanup:
            await janus.open(cleanup)
            cleanup.callback(self._leave)
            handle = await janus.attach(cleanup)
            request = partial(room_request, self._config, self._room)
            present = await janus.send(handle, request("listparticipants"))
            for display in (one.get("display", "") for one in present["participants"]):
                if display.startswith(MARK) and display != MARK:
                    await janus.evict(self._copy_session(display.split(":")[1]))
            await janus.send(handle, request("join", ptype="publisher", display=MARK))
            await janus.listen(handle, partial(self._hear, progress))

    def _leave(self) -> None:
        self.joined, self._publishers = False, {}
        self._follow()

    def _hear(self, progress: Progress, update: Json) -> None:
        if update["videoroom"] == "destroyed":
            raise BridgeError(Cause.NO_SUCH_ROOM, "The room was destroyed")
        if update.get("leaving") == "ok":
            raise BridgeError(Cause.DISCONNECTED, "The bridge was put out of the room")
        if update["videoroom"] == "joined":
            self.joined, self._private_id = True, update["private_id"]
            progress.reach(State.WAITING)
        for publisher in update.get("publishers", ()):
            if not publisher.get("dummy"):
                self._publishers[str(publisher["id"])] = publisher
        if "display" in update and (renamed := self._publishers.get(str(update.get("id")))):
            renamed["display"] = update["display"]
        for departure in {"unpublished", "leaving", "kicked"} & update.keys():
            self._publishers.pop(str(update[departure]), None)
        if update["videoroom"] in ("joined", "event"):  # and not one of the many about talking
            self._follow()

    def _follow(self) -> None:
        feeds = {
            name: self._feed(publisher)
            for name, publisher in self._publishers.items()
            if not publisher.get("display", "").startswith(MARK)
        }
        sources = {
            self.prefix + name: FollowedSource(
                partial(FeedSource, self._config, feed),
                version=feed,
                display_name=self._publishers[name].get("display"),
                needs_seat=feed.video is not None,
            )
            for name, feed in feeds.items()
        }
        others = self._publishers.keys() - {str(feed.copy_id) for feed in feeds.values()}
        seats = Seats(self._capacity - len(others) - _SPARE_SEATS) if self._capacity else _UNCOUNTED
        self._bridge.follow(sources, self.prefix, seats)

    def _feed(self, publisher: Json) -> JanusFeed:
        source = publisher["id"]
        tracks = _first(publisher, "video"), _first(publisher, "audio")
        copy_id = type(source)(_number(self._salt, source))
        session = self._copy_session(str(source))
        return JanusFeed(self._room, source, *tracks, self._private_id, copy_id, session)

    def _copy_session(self, source: str) -> int:
        """The same after a restart, so that the relay can end the copies that it left behind."""
        settings = self._bridge.settings
        relay = socket.gethostname(), settings.port, revealed(token=settings.admin_token)
        return _number(relay, sorted(self._config.secrets()), self._room, source)


def _number(*seeds: object) -> int:
    return 1 + int.from_bytes(sha256(repr(seeds).encode()).digest()[:_ID_BYTES])


def _first(publisher: Json, kind: str) -> tuple[str, str] | None:
    for track in publisher.get("streams", ()):
        if track["type"] == kind and "codec" in track and not track.get("disabled"):
            return track["mid"], track["codec"]
    return None
