"""What each kind of bridge is told, in the config file or through the API."""

import re
from enum import StrEnum
from fnmatch import fnmatchcase
from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyAddress,
    SecretStr,
    model_validator,
)

from confvfi_server.common.frames import Codec
from confvfi_server.common.schemas import StreamChange
from confvfi_server.settings.urls import HttpOrWebSocketUrl, Url, secrets_in

ALL_ROOMS = "*"
_LOOPBACK = IPv4Address("127.0.0.1")


def _fits_a_header(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", token.get_secret_value()):
        raise ValueError("a token is printable ASCII, with no space at either end")
    return token


Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]
Port = Annotated[int, Field(ge=1, le=65535)]
PayloadType = Annotated[int, Field(ge=96, le=127)]
Ssrc = Annotated[int, Field(ge=0, lt=2**32)]
RoomPattern = Annotated[str, Field(min_length=1, max_length=256)]
Prefix = Annotated[str, Field(pattern=r"^([\w~-][\w.~-]*/?)*$", max_length=200)]


class CopyWhen(StrEnum):
    """When a bridge publishes a source's copy."""

    ON_DEMAND = "on_demand"
    ALWAYS = "always"
    MEASURE_ONLY = "measure_only"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class _Bridge(_Strict):
    name: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")
    max_bitrate: int | None = Field(None, ge=64_000, le=100_000_000)
    mode: CopyWhen = CopyWhen.ALWAYS  # a bridge to rooms overrides it with ON_DEMAND
    controls: StreamChange = StreamChange()  # what each of its streams starts with

    def secrets(self) -> list[str]:
        """Longest first, so that hiding one leaves no part of another."""
        found: list[str] = []
        for _, value in self:
            if isinstance(value, SecretStr):
                found += [value.get_secret_value(), value.get_secret_value().rpartition(":")[2]]
            elif isinstance(value, str) and "://" in value:
                found += secrets_in(value)
        return sorted(filter(None, found), key=len, reverse=True)


class _WebRtcBridge(_Bridge):
    sound: bool = True


class WhepWhipConfig(_WebRtcBridge):
    kind: Literal["whep-whip"]
    source: Url
    sink: Url
    source_token: Token | None = None
    sink_token: Token | None = None

    @model_validator(mode="after")
    def _not_a_loop(self) -> Self:
        source, sink = (re.sub(r"/wh[ei]p\b", "", url) for url in (self.source, self.sink))
        if source == sink:
            raise ValueError("source and sink are the same stream")
        return self


class MediaMtxConfig(_WebRtcBridge):
    kind: Literal["mediamtx"]
    api: Url = "http://127.0.0.1:9997"
    webrtc: Url = "http://127.0.0.1:8889"
    source_prefix: Prefix = "live/"
    sink_prefix: Prefix = "smooth/"
    token: Token | None = None

    @model_validator(mode="after")
    def _not_a_loop(self) -> Self:
        if self.source_prefix.startswith(self.sink_prefix):
            raise ValueError("source_prefix lies within sink_prefix, where the copies go")
        return self


class JanusConfig(_WebRtcBridge):
    kind: Literal["janus"]
    mode: CopyWhen = CopyWhen.ON_DEMAND
    url: HttpOrWebSocketUrl = "http://127.0.0.1:8088/janus"
    room: int | Annotated[str, Field(min_length=1, max_length=200)]
    pin: SecretStr | None = None
    api_secret: SecretStr | None = None
    token: SecretStr | None = None
    room_token: SecretStr | None = None  # for a room's `allowed` list; by default `token`
    admin_key: SecretStr | None = None  # lists private rooms too
    publishers: int | None = Field(None, ge=1)  # the limit of a room that is not listed


class LiveKitConfig(_Bridge):
    kind: Literal["livekit"]
    mode: CopyWhen = CopyWhen.ON_DEMAND
    url: HttpOrWebSocketUrl = "ws://127.0.0.1:7880"
    api_key: str = Field(min_length=1, max_length=256)
    api_secret: SecretStr = Field(min_length=1)
    rooms: list[RoomPattern] = Field(min_length=1, max_length=1000)

    def follows(self, room: str) -> bool:
        """Only `*` is special in a pattern."""
        return any(fnmatchcase(room, re.sub(r"[?[]", r"[\g<0>]", one)) for one in self.rooms)


class RtpTrack(_Strict):
    port: Port
    rtcp_port: Port | None = None  # None: RTCP shares `port`
    payload_type: PayloadType
    ssrc: Ssrc


class RtpSide(_Strict):
    video: RtpTrack
    audio: RtpTrack | None = None

    @property
    def tracks(self) -> dict[str, RtpTrack]:
        return {kind: track for kind, track in self if track}

    @property
    def ports(self) -> set[int]:
        return {port for t in self.tracks.values() for port in (t.port, t.rtcp_port) if port}


class RtpConfig(_Bridge):
    kind: Literal["rtp"]
    codec: Codec
    source: RtpSide  # its ports are ours
    sink: RtpSide  # its ports are the peer's
    listen: IPvAnyAddress = _LOOPBACK
    peer: IPvAnyAddress = _LOOPBACK
    send_from_port: Port | None = None
    key_frame_interval_s: float = Field(2, ge=0, le=3600)
    timeout_s: float = Field(3, gt=0, le=3600)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        tracks = [*self.source.tracks.values(), *self.sink.tracks.values()]
        if len({track.ssrc for track in tracks}) < len(tracks):
            raise ValueError("every track needs its own ssrc, so that a copy is never taken in")
        if (self.source.audio is None) != (self.sink.audio is None):
            raise ValueError("give audio for both source and sink, or for neither")
        if self.peer.is_unspecified or self.peer.is_multicast:
            raise ValueError("peer must be the address of one machine")
        if self.listen.version != self.peer.version:
            raise ValueError("listen and peer must both be IPv4 or both IPv6")
        if self.listen.is_loopback and not self.peer.is_loopback:
            raise ValueError("set listen to an address that the peer can reach")
        same_machine = self.peer == self.listen or self.peer.is_loopback
        if same_machine and self.source.ports & self.sink.ports:
            raise ValueError("the sink's ports are the source's own")
        return self


BridgeConfig = Annotated[
    WhepWhipConfig | MediaMtxConfig | JanusConfig | LiveKitConfig | RtpConfig,
    Field(discriminator="kind"),
]
