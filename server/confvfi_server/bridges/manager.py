"""The bridges of one relay."""

import asyncio
import itertools
from functools import partial
from http import HTTPStatus

from confvfi.errors import ConfvfiError
from confvfi_server.bridges import whep_whip
from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.follower import FollowedSource
from confvfi_server.bridges.janus import rooms as janus
from confvfi_server.bridges.livekit import rooms as livekit
from confvfi_server.bridges.mediamtx import MediaMtx
from confvfi_server.bridges.metrics import BridgeMetrics
from confvfi_server.bridges.progress import BridgeError
from confvfi_server.bridges.rtp.call import RtpSource
from confvfi_server.bridges.web import Web
from confvfi_server.common.errors import HttpError, stopping, too_many
from confvfi_server.control.relay import Relay
from confvfi_server.settings.bridges import (
    ALL_ROOMS,
    BridgeConfig,
    JanusConfig,
    LiveKitConfig,
    MediaMtxConfig,
    RtpConfig,
    WhepWhipConfig,
)

MAX_BRIDGES = 256


class Bridges:
    def __init__(self, relay: Relay) -> None:
        self.by_name: dict[str, Bridge] = {}
        self._relay = relay
        self._closed = False
        relay.metrics.registry.register(BridgeMetrics(self.by_name.values()))

    async def start(self) -> None:
        """Make the bridges of the settings: the named ones first, so that their names are free."""
        for config in sorted(self._relay.settings.bridges, key=lambda config: not config.name):
            try:
                await self.add(config)
            except HttpError as refusal:
                raise ConfvfiError(f"bridges: {refusal}") from refusal

    async def add(self, config: BridgeConfig) -> Bridge:
        names = (f"{config.kind}-{number}" for number in itertools.count(1))
        name = config.name or next(name for name in names if name not in self.by_name)
        self._check_admissible(name, config)
        bridge = self.by_name[name] = Bridge(name, config, self._relay)
        try:
            await _connect(bridge, config)
        except BridgeError as error:
            self.by_name.pop(name, None)
            await bridge.close()
            raise HttpError(HTTPStatus.CONFLICT, str(error)) from error
        return bridge

    def find(self, name: str) -> Bridge:
        if name not in self.by_name:
            raise HttpError(HTTPStatus.NOT_FOUND, "There is no such bridge")
        return self.by_name[name]

    async def remove(self, name: str) -> None:
        await self.find(name).close()
        self.by_name.pop(name, None)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*map(self.remove, list(self.by_name)))

    def _check_admissible(self, name: str, config: BridgeConfig) -> None:
        if self._closed or self._relay.draining:
            raise stopping()
        self._relay.check_change(config.controls, admin=True)
        if name in self.by_name:
            raise HttpError(HTTPStatus.CONFLICT, f"There is already a bridge called {name}")
        for other in self.by_name.values():
            if clash := _clash(config, other.config):
                raise HttpError(HTTPStatus.CONFLICT, f"This bridge and {other.name} {clash}")
        if len(self.by_name) >= MAX_BRIDGES:
            raise too_many(f"The relay is at its limit of {MAX_BRIDGES} bridges")


async def _connect(bridge: Bridge, config: BridgeConfig) -> None:
    match config:
        case RtpConfig():
            bridge.follow({"": FollowedSource(partial(RtpSource, config))})
            await bridge.prepared()  # a port that is taken refuses the bridge
        case WhepWhipConfig():
            bridge.follow({"": FollowedSource(partial(whep_whip.prepare, config))})
        case MediaMtxConfig():
            bridge.discover(MediaMtx(bridge, config, Web(bridge.lasting)).search)
        case JanusConfig():
            bridge.discover(partial(janus.search, bridge, config, Web(bridge.lasting)))
        case LiveKitConfig():
            livekit.check_sdk()
            bridge.discover(partial(livekit.search, bridge, config, Web(bridge.lasting)))


def _clash(new: BridgeConfig, old: BridgeConfig) -> str | None:
    if isinstance(new, WhepWhipConfig) and isinstance(old, WhepWhipConfig):
        return "have the same sink" if new.sink == old.sink else None
    if isinstance(new, JanusConfig) and isinstance(old, JanusConfig):
        overlap = new.room == old.room or ALL_ROOMS in (new.room, old.room)
        return "follow the same room" if new.url == old.url and overlap else None
    if isinstance(new, LiveKitConfig) and isinstance(old, LiveKitConfig):
        overlap = any(map(new.follows, old.rooms)) or any(map(old.follows, new.rooms))
        same_project = (new.url, new.api_key) == (old.url, old.api_key)
        return "follow the same room" if same_project and overlap else None
    if isinstance(new, MediaMtxConfig) and isinstance(old, MediaMtxConfig) and new.api == old.api:
        pairs = ((new.sink_prefix, old.source_prefix), (old.sink_prefix, new.source_prefix))
        if any(a.startswith(b) or b.startswith(a) for a, b in pairs):
            return "would copy each other's copies"
        if new.sink_prefix == old.sink_prefix:
            return "have the same sink_prefix"
    return None
