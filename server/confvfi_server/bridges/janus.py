"""Follows the publishers of a Janus VideoRoom, and publishes a marked copy of each."""

from contextlib import AsyncExitStack
from functools import partial

from confvfi_server.bridges import webrtc
from confvfi_server.bridges.bridge import Bridge, Source
from confvfi_server.bridges.config import JanusConfig
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import uncarried, undecodable
from confvfi_server.bridges.janus_session import JanusSession, Json
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive, Progress, State
from confvfi_server.bridges.web import Web
from confvfi_server.frames import Codec

# Not a setting, so that two bridges in one room never copy each other's copies.
MARK = "confvfi:"


async def search(bridge: Bridge, config: JanusConfig, web: Web, link: Progress) -> None:
    """Sit in the room as a publisher that never publishes, and so hear of those that do."""
    janus = JanusSession(config, web)
    room = _Room(bridge, config, janus, link)
    async with AsyncExitStack() as cleanup:
        await janus.open(cleanup)
        cleanup.callback(bridge.follow, {})
        handle = await janus.attach(cleanup)
        await janus.tell(handle, room.request("join", ptype="publisher", display=MARK))
        await janus.listen(handle, room.hear)


class _Room:
    def __init__(
        self, bridge: Bridge, config: JanusConfig, janus: JanusSession, link: Progress
    ) -> None:
        self._bridge = bridge
        self._config = config
        self._janus = janus
        self._link = link
        self._sources: dict[str, Source] = {}
        self._private_id = 0

    def request(self, verb: str, **fields: object) -> Json:
        pin = {"pin": self._config.pin.get_secret_value()} if self._config.pin else {}
        return {"request": verb, "room": self._config.room, **pin, **fields}

    def hear(self, news: Json) -> None:
        if news["videoroom"] == "destroyed":
            raise BridgeError(Cause.NO_SUCH_ROOM, "The room was destroyed")
        if news.get("leaving") == "ok":
            raise BridgeError(Cause.DISCONNECTED, "The bridge was put out of the room")
        if news["videoroom"] == "joined":
            self._private_id = news["private_id"]
            self._link.reach(State.WAITING)
        for feed in news.get("publishers", ()):
            if not (feed.get("display", "").startswith(MARK) or feed.get("dummy")):
                tracks = [_first(feed, "video"), _first(feed, "audio")]
                version = tuple((track["mid"], track["codec"]) for track in tracks if track)
                self._sources[str(feed["id"])] = Source(partial(self._connect, feed), version)
        for departure in {"unpublished", "leaving", "kicked"} & news.keys():
            self._sources.pop(str(news[departure]), None)
        self._bridge.follow(self._sources)

    async def _connect(self, feed: Json, copy: Copy) -> None:
        streams = [{"feed": feed["id"], "mid": track["mid"]} for track in self._tracks(feed)]
        handle = await self._janus.attach(copy.cleanup)
        join = self.request(
            "join", ptype="subscriber", streams=streams, private_id=self._private_id
        )
        offer = await self._janus.ask(handle, join | {"autoupdate": False})
        await webrtc.subscribe(copy, offer, partial(self._start, handle))
        await webrtc.push(copy, partial(self._publish, feed, copy))

    def _tracks(self, feed: Json) -> list[Json]:
        if not (video := _first(feed, "video")):
            raise NotLive("The source has no video")
        if video["codec"].upper() not in set(Codec):
            raise undecodable(video["codec"].upper())
        if not (self._config.sound and (audio := _first(feed, "audio"))):
            return [video]
        if audio["codec"] != "opus":
            raise uncarried(audio["codec"].upper())
        return [video, audio]

    async def _start(self, handle: int, answer: str) -> None:
        await self._janus.ask(handle, {"request": "start"}, _jsep("answer", answer))

    async def _publish(self, feed: Json, copy: Copy, offer: str) -> str:
        handle = await self._janus.attach(copy.cleanup)
        display = f"{MARK}{feed['id']}:{feed.get('display', '')}"
        join = self.request("joinandconfigure", ptype="publisher", display=display)
        codecs = {"videocodec": copy.stream.codec.lower(), "audiocodec": "opus"}
        return await self._janus.ask(handle, join | codecs, _jsep("offer", offer))


def _first(feed: Json, kind: str) -> Json | None:
    tracks = (track for track in feed.get("streams", ()) if track["type"] == kind)
    return next((track for track in tracks if "codec" in track and not track.get("disabled")), None)


def _jsep(kind: str, sdp: str) -> Json:
    return {"type": kind, "sdp": sdp, "trickle": False}
