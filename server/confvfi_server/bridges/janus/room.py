"""Follows the publishers of a Janus VideoRoom, and publishes a marked copy of each."""

from contextlib import AsyncExitStack
from functools import partial

from confvfi_server.bridges import webrtc
from confvfi_server.bridges.bridge import Bridge, FollowedSource
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import uncarried, undecodable
from confvfi_server.bridges.following import Connect
from confvfi_server.bridges.janus.session import JanusSession, Json
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive, Progress, State
from confvfi_server.bridges.web import Web
from confvfi_server.common.frames import Codec
from confvfi_server.settings.bridges import JanusConfig

# Not a setting, so that two bridges in one room never copy each other's copies.
MARK = "confvfi:"
_NO_HANDLE = 0


async def search(bridge: Bridge, config: JanusConfig, web: Web, progress: Progress) -> None:
    """Sit in the room as a publisher that never publishes, and so hear of those that do."""
    janus = JanusSession(config, web)
    room = _Room(bridge, config, progress)
    async with AsyncExitStack() as cleanup:
        await janus.open(cleanup)
        cleanup.callback(bridge.follow, {})
        handle = await janus.attach(cleanup)
        await janus.notify(handle, _request(config, "join", ptype="publisher", display=MARK))
        await janus.listen(handle, room.hear)


class _Room:
    def __init__(self, bridge: Bridge, config: JanusConfig, progress: Progress) -> None:
        self._bridge = bridge
        self._config = config
        self._progress = progress
        self._sources: dict[str, FollowedSource] = {}
        self._private_id = 0

    def hear(self, update: Json) -> None:
        if update["videoroom"] == "destroyed":
            raise BridgeError(Cause.NO_SUCH_ROOM, "The room was destroyed")
        if update.get("leaving") == "ok":
            raise BridgeError(Cause.DISCONNECTED, "The bridge was put out of the room")
        if update["videoroom"] == "joined":
            self._private_id = update["private_id"]
            self._progress.reach(State.WAITING)
        for feed in update.get("publishers", ()):
            if not (feed.get("display", "").startswith(MARK) or feed.get("dummy")):
                tracks = [_first(feed, "video"), _first(feed, "audio")]
                version = tuple((track["mid"], track["codec"]) for track in tracks if track)
                prepare = partial(_prepare, self._config, feed, self._private_id)
                self._sources[str(feed["id"])] = FollowedSource(prepare, version)
        for departure in {"unpublished", "leaving", "kicked"} & update.keys():
            self._sources.pop(str(update[departure]), None)
        self._bridge.follow(self._sources)


def _prepare(config: JanusConfig, feed: Json, private_id: int, lasting: AsyncExitStack) -> Connect:
    web = Web(lasting)
    return lambda copy: _FeedCopy(config, JanusSession(config, web), feed, copy).connect(private_id)


class _FeedCopy:
    """One copy. It has a Janus session of its own, as the room's may be in another process."""

    def __init__(self, config: JanusConfig, janus: JanusSession, feed: Json, copy: Copy) -> None:
        self._config = config
        self._janus = janus
        self._feed = feed
        self._copy = copy

    async def connect(self, private_id: int) -> None:
        feed, copy = self._feed, self._copy
        streams = [{"feed": feed["id"], "mid": track["mid"]} for track in self._tracks(feed)]
        await self._janus.open(copy.cleanup)
        copy.spawn(self._janus.listen(_NO_HANDLE, lambda update: None))
        handle = await self._janus.attach(copy.cleanup)
        join = _request(
            self._config, "join", ptype="subscriber", streams=streams, private_id=private_id
        )
        offer = await self._janus.ask(handle, join | {"autoupdate": False})
        await webrtc.subscribe(copy, offer, partial(self._start, handle))
        await webrtc.push(copy, self._publish)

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

    async def _publish(self, offer: str) -> str:
        feed, copy = self._feed, self._copy
        handle = await self._janus.attach(copy.cleanup)
        display = f"{MARK}{feed['id']}:{feed.get('display', '')}"
        join = _request(self._config, "joinandconfigure", ptype="publisher", display=display)
        codecs = {"videocodec": copy.stream.codec.lower(), "audiocodec": "opus"}
        return await self._janus.ask(handle, join | codecs, _jsep("offer", offer))


def _request(config: JanusConfig, verb: str, **fields: object) -> Json:
    pin = {"pin": config.pin.get_secret_value()} if config.pin else {}
    return {"request": verb, "room": config.room, **pin, **fields}


def _first(feed: Json, kind: str) -> Json | None:
    tracks = (track for track in feed.get("streams", ()) if track["type"] == kind)
    return next((track for track in tracks if "codec" in track and not track.get("disabled")), None)


def _jsep(kind: str, sdp: str) -> Json:
    return {"type": kind, "sdp": sdp, "trickle": False}
