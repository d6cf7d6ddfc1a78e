"""Follows a MediaMTX server's paths through its control API."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import Any
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field, ValidationError, field_validator

from confvfi_server.bridges.attempt import Watch
from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.description import uncarried, undecodable
from confvfi_server.bridges.follower import FollowedSource
from confvfi_server.bridges.progress import (
    POLL_SECONDS,
    BridgeError,
    Cause,
    NotLive,
    Progress,
    State,
)
from confvfi_server.bridges.web import Web, bearer
from confvfi_server.bridges.whep_whip import Endpoint, WhepSource
from confvfi_server.common.frames import Codec
from confvfi_server.settings.bridges import MediaMtxConfig
from confvfi_server.settings.urls import below, shown

_PAGE_SIZE = 1000
_OTHER_VIDEO = {"H265", "MPEG-4 Video", "MPEG-1/2 Video", "M-JPEG"}
_OTHER_AUDIO = {
    *("Vorbis", "MPEG-4 Audio", "MPEG-4 Audio LATM", "MPEG-1/2 Audio", "AC-3", "AC3"),
    *("Speex", "G726", "G722", "G711", "LPCM"),
}


class _Path(BaseModel, frozen=True):
    """Each field has today's name first, and then the one that older servers use."""

    name: str
    ready: bool = Field(validation_alias=AliasChoices("available", "ready"))
    since: str | None = Field(validation_alias=AliasChoices("availableTime", "readyTime"))
    tracks: frozenset[str] = Field(validation_alias=AliasChoices("tracks2", "tracks"))

    @field_validator("tracks", mode="before")
    @classmethod
    def _codecs(cls, tracks: list[Any]) -> list[Any]:
        return [track.get("codec") if isinstance(track, dict) else track for track in tracks]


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
                        partial(_Source, self._config, path), path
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


class _Source:
    """One path, and the path of its copy."""

    def __init__(self, config: MediaMtxConfig, path: _Path, lasting: AsyncExitStack) -> None:
        web, copied = Web(lasting), config.sink_prefix + _rest(config, path)
        source, sink = (
            Endpoint(web, below(config.webrtc, f"{quote(name)}/{protocol}"), config.token)
            for name, protocol in ((path.name, "whep"), (copied, "whip"))
        )
        self._whep = WhepSource(source, sink, config.sound)
        self._check = partial(_check_codecs, path.tracks, audio=config.sound)

    async def watch(self, watch: Watch) -> None:
        self._check()
        await self._whep.watch(watch)

    async def copy(self, copy: Copy) -> None:
        self._check()
        await self._whep.copy(copy)


def _check_codecs(tracks: frozenset[str], *, audio: bool) -> None:
    """Over WHEP, MediaMTX leaves out without a word what WebRTC cannot carry."""
    if tracks.isdisjoint(Codec):
        if video := tracks & _OTHER_VIDEO:
            raise undecodable(min(video))
        raise NotLive("The source has no video")
    if audio and "Opus" not in tracks and (others := tracks & _OTHER_AUDIO):
        raise uncarried(min(others))
