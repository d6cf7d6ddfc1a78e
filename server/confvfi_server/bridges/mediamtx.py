"""Follows a MediaMTX server's paths through its control API."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from confvfi_server.bridges import whep_whip
from confvfi_server.bridges.bridge import Bridge, FollowedSource
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import uncarried, undecodable
from confvfi_server.bridges.following import Connect
from confvfi_server.bridges.progress import (
    POLL_SECONDS,
    BridgeError,
    Cause,
    NotLive,
    Progress,
    State,
)
from confvfi_server.bridges.web import Web, bearer
from confvfi_server.common.frames import Codec
from confvfi_server.settings.bridges import MediaMtxConfig
from confvfi_server.settings.urls import below, shown

_PAGE_SIZE = 1000
_OTHER_VIDEO = {"AV1", "VP9", "H265", "MPEG-4 Video", "MPEG-1/2 Video", "M-JPEG"}
_OTHER_AUDIO = {
    *("Vorbis", "MPEG-4 Audio", "MPEG-4 Audio LATM", "MPEG-1/2 Audio", "AC-3", "AC3"),
    *("Speex", "G726", "G722", "G711", "LPCM"),
}


class _Path(BaseModel, frozen=True):
    name: str
    ready: bool
    since: str | None = Field(alias="readyTime")
    tracks: frozenset[str]


class _Page(BaseModel):
    pages: int = Field(alias="pageCount")
    items: list[_Path]


class MediaMtx:
    def __init__(self, bridge: Bridge, config: MediaMtxConfig, web: Web) -> None:
        self._bridge = bridge
        self._config = config
        self._web = web

    async def search(self, progress: Progress) -> None:
        """While the API is down, the copies that still have media carry on."""
        while True:
            self._bridge.follow(
                {
                    _rest(self._config, path): FollowedSource(
                        partial(_prepare, self._config, path), path
                    )
                    for path in await self._paths()
                    if self._is_source(path)
                }
            )
            progress.reach(State.WAITING)
            await asyncio.sleep(POLL_SECONDS)

    def _is_source(self, path: _Path) -> bool:
        is_copy = path.name.startswith(self._config.sink_prefix)
        return path.ready and path.name.startswith(self._config.source_prefix) and not is_copy

    async def _paths(self) -> list[_Path]:
        url, headers = below(self._config.api, "v3/paths/list"), bearer(self._config.token)
        paths: list[_Path] = []
        number, pages = 0, 1
        while number < pages:
            query = {"page": number, "itemsPerPage": _PAGE_SIZE}
            reply = await self._web.json("GET", url, params=query, headers=headers)
            try:
                page = _Page.model_validate(reply)
            except ValidationError:
                reason = f"{shown(self._config.api)} is not MediaMTX's control API"
                raise BridgeError(Cause.WRONG_URL, reason) from None
            paths += page.items
            number, pages = number + 1, page.pages
        return paths


def _rest(config: MediaMtxConfig, path: _Path) -> str:
    return path.name.removeprefix(config.source_prefix)


def _prepare(config: MediaMtxConfig, path: _Path, lasting: AsyncExitStack) -> Connect:
    web, copied = Web(lasting), config.sink_prefix + _rest(config, path)
    source, sink = (
        whep_whip.Endpoint(web, below(config.webrtc, f"{quote(name)}/{protocol}"), config.token)
        for name, protocol in ((path.name, "whep"), (copied, "whip"))
    )

    async def connect(copy: Copy) -> None:
        _check_codecs(path.tracks, audio=config.sound)
        await whep_whip.connect(source, sink, copy, audio=config.sound)

    return connect


def _check_codecs(tracks: frozenset[str], *, audio: bool) -> None:
    """Over WHEP, MediaMTX leaves out without a word what WebRTC cannot carry."""
    if tracks.isdisjoint(Codec):
        if video := tracks & _OTHER_VIDEO:
            raise undecodable(min(video))
        raise NotLive("The source has no video")
    if audio and "Opus" not in tracks and (others := tracks & _OTHER_AUDIO):
        raise uncarried(min(others))
