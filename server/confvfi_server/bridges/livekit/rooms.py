"""Finds the rooms that a bridge follows, and the cameras in them, through the server's API."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.follower import FollowedSource
from confvfi_server.bridges.following import Source
from confvfi_server.bridges.livekit import tokens
from confvfi_server.bridges.livekit.room_service import Json, RoomService
from confvfi_server.bridges.progress import BridgeError, Cause, Progress, State
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import LiveKitConfig

_POLL_SECONDS = 1


@dataclass(frozen=True)
class Address:
    """Where one camera's track is."""

    room: str
    identity: str
    track: str
    encrypted: bool


def check_sdk() -> None:
    """Loading it now also keeps that pause away from the first call."""
    try:
        import_module("livekit.rtc")
    except ImportError:
        advice = "Install LiveKit's SDK first: pip install 'confvfi[livekit]'"
        raise BridgeError(Cause.REFUSED, advice) from None


async def search(bridge: Bridge, config: LiveKitConfig, web: Web, progress: Progress) -> None:
    service = RoomService(config, web)
    followed: set[str] = set()
    try:
        while True:
            # Even those that seem empty: their counts of people are seconds old.
            rooms = list(filter(config.follows, await service.rooms()))
            for room in followed.difference(rooms):
                bridge.follow({}, room)
            followed = set(rooms)
            for room in rooms:
                people = await service.participants(room)
                bridge.follow(dict(_cameras(config, room, people)), room)
            progress.reach(State.WAITING)
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        for room in followed:
            bridge.follow({}, room)


def _cameras(
    config: LiveKitConfig, room: str, people: list[Json]
) -> Iterator[tuple[str, FollowedSource]]:
    for person in people:
        if person.get("kind") == "AGENT" and tokens.COPY_OF in person.get("attributes", {}):
            continue
        if track := next(filter(_is_camera, person.get("tracks", ())), None):
            encrypted = track.get("encryption", "NONE") != "NONE"
            address = Address(room, person["identity"], track["sid"], encrypted)
            prepare, name = partial(_prepare, config, address), person.get("name") or None
            yield f"{room}/{address.identity}", FollowedSource(prepare, address, name)


def _is_camera(track: Json) -> bool:
    return track.get("type") == "VIDEO" and track.get("source") != "SCREEN_SHARE"


def _prepare(config: LiveKitConfig, address: Address, lasting: AsyncExitStack) -> Source:
    from confvfi_server.bridges.livekit.camera import Camera  # the SDK is an extra

    return Camera(config, address)
