"""One publisher of a VideoRoom: the watch on it, and its marked copy."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from confvfi_server.bridges import webrtc
from confvfi_server.bridges.attempt import Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import uncarried, undecodable
from confvfi_server.bridges.janus.session import JanusSession, room_request
from confvfi_server.bridges.janus.transports import Json
from confvfi_server.bridges.progress import NotLive
from confvfi_server.bridges.web import Web
from confvfi_server.common.frames import Codec
from confvfi_server.settings.bridges import JanusConfig

# Not a setting, so that two bridges in one room never copy each other's copies.
MARK = "confvfi:"
_RENAME_SECONDS = 0.5


@dataclass(frozen=True)
class JanusFeed:
    """What a media process needs to know of a publisher."""

    room: int | str
    id: int | str
    video: tuple[str, str] | None  # its mid and codec
    audio: tuple[str, str] | None
    private_id: int  # the bridge's own, which some rooms ask of subscribers
    copy_id: int | str
    copy_session: int


class FeedSource:
    """Each attempt has a Janus session of its own, as the room's may be in another process."""

    def __init__(self, config: JanusConfig, feed: JanusFeed, lasting: AsyncExitStack) -> None:
        self._config, self._feed = config, feed
        self._request = partial(room_request, config, feed.room)
        self._web = Web(lasting)

    async def watch(self, watch: Watch) -> None:
        await self._subscribe(watch, self._mids()[:1])

    async def copy(self, copy: Copy) -> None:
        janus = await self._subscribe(copy, self._mids(), self._feed.copy_session)
        await webrtc.push(copy, partial(self._publish, janus, copy))

    def _mids(self) -> list[str]:
        video, audio = self._feed.video, self._feed.audio
        if not video:
            raise NotLive("The source has no video")
        if video[1].upper() not in set(Codec):
            raise undecodable(video[1].upper())
        if not (self._config.sound and audio):
            return [video[0]]
        if audio[1] != "opus":
            raise uncarried(audio[1].upper())
        return [video[0], audio[0]]

    async def _subscribe(
        self, attempt: Watch | Copy, mids: list[str], session: int | None = None
    ) -> JanusSession:
        janus = JanusSession(self._config, self._web)
        await janus.open(attempt.cleanup, session)
        attempt.spawn(janus.listen())
        handle = await janus.attach(attempt.cleanup)
        streams = [{"feed": self._feed.id, "mid": mid} for mid in mids]
        join = self._request("join", ptype="subscriber", streams=streams, autoupdate=False)
        offer = await janus.ask(handle, join | {"private_id": self._feed.private_id})

        async def start(answer: str) -> None:
            await janus.ask(handle, {"request": "start"}, _jsep("answer", answer))

        await webrtc.subscribe(attempt, offer, start)
        return janus

    async def _publish(self, janus: JanusSession, copy: Copy, offer: str) -> str:
        def display() -> str:
            return f"{MARK}{self._feed.id}:{copy.display_name or ''}"

        async def keep_named(shown: str) -> None:
            while True:
                await asyncio.sleep(_RENAME_SECONDS)
                if display() != shown:
                    await janus.ask(
                        handle, {"request": "configure", "display": (shown := display())}
                    )

        handle = await janus.attach(copy.cleanup)
        join = self._request("joinandconfigure", ptype="publisher", id=self._feed.copy_id)
        join |= {
            "display": display(),
            "videocodec": copy.stream.codec.lower(),
            "audiocodec": "opus",
        }
        answer = await janus.ask(handle, join, _jsep("offer", offer))
        copy.spawn(keep_named(join["display"]))
        return answer


def _jsep(kind: str, sdp: str) -> Json:
    return {"type": kind, "sdp": sdp, "trickle": False}
