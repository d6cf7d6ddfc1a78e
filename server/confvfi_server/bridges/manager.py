"""The bridges of one relay."""

import asyncio
import itertools
from functools import partial
from http import HTTPStatus

from confvfi.errors import ConfvfiError
from confvfi_server.bridges import janus, rtp, whep_whip
from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.config import (
    BridgeConfig,
    JanusConfig,
    MediaMtxConfig,
    RtpConfig,
    WhepWhipConfig,
)
from confvfi_server.bridges.mediamtx import MediaMtx
from confvfi_server.bridges.metrics import BridgeMetrics
from confvfi_server.bridges.web import Web
from confvfi_server.refusal import Refusal, too_many
from confvfi_server.relay import Relay

MAX_BRIDGES = 256


class Bridges:
    def __init__(self, relay: Relay) -> None:
        self.by_name: dict[str, Bridge] = {}
        self._relay = relay
        self._web: Web | None = None
        relay.metrics.registry.register(BridgeMetrics(self.by_name.values()))

    async def start(self) -> None:
        """Make the bridges of the settings: the named ones first, so that their names are free."""
        for config in sorted(self._relay.settings.bridges, key=lambda config: not config.name):
            try:
                self.add(config)
            except Refusal as refusal:
                raise ConfvfiError(f"bridges: {refusal}") from refusal

    def add(self, config: BridgeConfig) -> Bridge:
        names = (f"{config.kind}-{number}" for number in itertools.count(1))
        name = config.name or next(name for name in names if name not in self.by_name)
        self._check_room_for(name, config)
        bridge = Bridge(name, config, self._relay)
        try:
            self._connect(bridge, config)
        except ConfvfiError as error:
            raise Refusal(HTTPStatus.CONFLICT, str(error)) from error
        self.by_name[name] = bridge
        return bridge

    def find(self, name: str) -> Bridge:
        if name not in self.by_name:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such bridge")
        return self.by_name[name]

    async def remove(self, name: str) -> None:
        await self.find(name).close()
        self.by_name.pop(name, None)

    async def close(self) -> None:
        await asyncio.gather(*map(self.remove, list(self.by_name)))
        if self._web:
            await self._web.close()

    def _check_room_for(self, name: str, config: BridgeConfig) -> None:
        if self._relay.draining:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is stopping", retry_after=1)
        if name in self.by_name:
            raise Refusal(HTTPStatus.CONFLICT, f"There is already a bridge called {name}")
        for other in self.by_name.values():
            if clash := _clash(config, other.config):
                raise Refusal(HTTPStatus.CONFLICT, f"This bridge and {other.name} {clash}")
        if len(self.by_name) >= MAX_BRIDGES:
            raise too_many(f"The relay is at its limit of {MAX_BRIDGES} bridges")

    def _connect(self, bridge: Bridge, config: BridgeConfig) -> None:
        if isinstance(config, RtpConfig):
            return rtp.start(bridge, config)
        web = self._web = self._web or Web()  # late, because it reads every root certificate
        match config:
            case WhepWhipConfig():
                return whep_whip.start(bridge, config, web)
            case MediaMtxConfig():
                return bridge.discover(MediaMtx(bridge, config, web).search)
            case JanusConfig():
                return bridge.discover(partial(janus.search, bridge, config, web))


def _clash(new: BridgeConfig, old: BridgeConfig) -> str | None:
    if isinstance(new, WhepWhipConfig) and isinstance(old, WhepWhipConfig):
        return "have the same sink" if new.sink == old.sink else None
    if isinstance(new, JanusConfig) and isinstance(old, JanusConfig):
        return "follow the same room" if (new.url, new.room) == (old.url, old.room) else None
    if isinstance(new, MediaMtxConfig) and isinstance(old, MediaMtxConfig) and new.api == old.api:
        pairs = ((new.sink_prefix, old.source_prefix), (old.sink_prefix, new.source_prefix))
        if any(a.startswith(b) or b.startswith(a) for a, b in pairs):
            return "would copy each other's copies"
        if new.sink_prefix == old.sink_prefix:
            return "have the same sink_prefix"
    return None
