"""Sorts out which of the peer's datagrams are the source's, and where to answer it."""

import asyncio
import struct
import time
from collections.abc import Callable
from contextlib import suppress

from aiortc.rtp import RtcpByePacket, RtcpPacket, is_rtcp

from confvfi_server.bridges.progress import BridgeError, Cause, NotLive
from confvfi_server.bridges.rtp.ports import Ports
from confvfi_server.settings.bridges import RtpConfig, RtpTrack

MAX_QUEUED = 2048
_HEADER = struct.Struct("!xB2xII")  # payload type, timestamp and SSRC


class RtpPeer:
    """While the source is live, each track's packets are taken from one port of the peer only."""

    def __init__(self, config: RtpConfig) -> None:
        self.inbox: asyncio.Queue[tuple[bool, bytes]] = asyncio.Queue(MAX_QUEUED)  # from source?
        self.on_goodbye: Callable[[], None] = lambda: None
        self.on_timestamp: Callable[[int], None] = lambda timestamp: None  # of a video packet
        self._config = config
        self._tracks = {track.ssrc: track for track in config.source.tracks.values()}
        self._senders: dict[int, int] = {}  # by SSRC, the peer's port
        self._reporters: dict[int, int] = {}  # by our RTCP port, the peer's
        self._heard_at = 0.0
        self._stray: tuple[float, str] = (0.0, "")
        self._ports = Ports(config, self._hear)

    @property
    def live(self) -> bool:
        return self._recent(self._heard_at)

    def absence(self) -> Exception:
        heard_at, complaint = self._stray
        if self._recent(heard_at):
            return BridgeError(Cause.NO_MEDIA, complaint)
        port = self._config.source.video.port
        return NotLive(f"No RTP from {self._config.peer} on port {port}")

    def to_source(self, track: RtpTrack, data: bytes, rtcp: bool) -> None:
        if track.rtcp_port:
            port, peer_port = track.rtcp_port, self._reporters.get(track.rtcp_port)
        else:
            port, peer_port = track.port, self._senders.get(track.ssrc)
        if peer_port:
            self._ports.send(port, peer_port, data)

    def to_sink(self, track: RtpTrack, data: bytes, rtcp: bool) -> None:
        peer_port = track.rtcp_port if rtcp and track.rtcp_port else track.port
        self._ports.send(self._ports.outgoing, peer_port, data)

    def forget(self) -> None:
        """Drop what is left of a source that has gone."""
        while not self.inbox.empty():
            self.inbox.get_nowait()

    def close(self) -> None:
        self._ports.close()

    def _recent(self, moment: float) -> bool:
        return moment > 0 and time.monotonic() - moment < self._config.timeout_s

    def _hear(self, port: int, peer_port: int, data: bytes) -> None:
        if len(data) < 8 or data[0] >> 6 != 2:
            return
        if port == self._ports.outgoing:
            if is_rtcp(data) and peer_port in self._config.sink.ports:
                self._queue(False, data)
        elif is_rtcp(data):
            self._hear_rtcp(port, peer_port, data)
        elif len(data) == _HEADER.size and port in {t.rtcp_port for t in self._tracks.values()}:
            self._reporters[port] = peer_port  # Janus shows where feedback goes by a bare header
        elif len(data) >= _HEADER.size:
            self._hear_rtp(port, peer_port, data)

    def _hear_rtcp(self, port: int, peer_port: int, data: bytes) -> None:
        track = self._tracks.get(int.from_bytes(data[4:8]))
        if track is None or port != (track.rtcp_port or track.port):
            return
        if not track.rtcp_port and peer_port != self._senders.get(track.ssrc):
            return
        self._reporters[port] = peer_port
        if track is self._config.source.video and _says_goodbye(data):
            self._heard_at = 0
            self.on_goodbye()
        self._queue(True, data)

    def _hear_rtp(self, port: int, peer_port: int, data: bytes) -> None:
        marked_type, timestamp, ssrc = _HEADER.unpack_from(data)
        track, payload_type = self._tracks.get(ssrc), marked_type & 0x7F
        if track is None or (track.port, track.payload_type) != (port, payload_type):
            found = f"RTP on port {port} has payload type {payload_type} and SSRC {ssrc}"
            self._stray = time.monotonic(), f"{found}, which are no track of the source"
            return
        if not self.live:
            if track is not self._config.source.video:
                return
            self._senders.clear()
        if self._senders.setdefault(ssrc, peer_port) == peer_port:
            self._heard_at = time.monotonic()
            self._queue(True, data)
            if track is self._config.source.video:
                self.on_timestamp(timestamp)

    def _queue(self, from_source: bool, data: bytes) -> None:
        if self.live:
            with suppress(asyncio.QueueFull):
                self.inbox.put_nowait((from_source, data))


def _says_goodbye(data: bytes) -> bool:
    try:
        return any(isinstance(packet, RtcpByePacket) for packet in RtcpPacket.parse(data))
    except ValueError:
        return False
