"""Tells where the setting up of a connection failed, and what most likely caused that."""

import re
import time

from aiortc import RTCPeerConnection

from confvfi_server.common.records import ProblemCause

_SLOW_SECONDS = 5.0  # a client that gives up sooner has only changed its mind
_CANDIDATE = re.compile(r"^a=candidate:\S+ \d+ udp \d+ (\S+) (\d+) ", re.MULTILINE)


class Handshake:
    """The progress of one peer connection through ICE and DTLS."""

    def __init__(self, peer: RTCPeerConnection, timeout: float) -> None:
        self._peer = peer
        self._overdue_at = time.monotonic() + min(timeout, _SLOW_SECONDS)
        self._ice_done = self._connected = False
        peer.on("iceconnectionstatechange", self._state_changed)
        peer.on("connectionstatechange", self._state_changed)

    def failure(self) -> tuple[ProblemCause, str] | None:
        """Ask it as the connection ends."""
        broke = self._peer.connectionState in ("failed", "closed")
        if self._connected or not (broke or time.monotonic() >= self._overdue_at):
            return None
        if self._ice_done:
            return ProblemCause.DTLS_FAILED, (
                "ICE connected, but the DTLS handshake failed. Most likely the offer's fingerprint "
                "is not that of the client's certificate, or the network drops large UDP packets"
            )
        answer = self._peer.localDescription
        if not answer or not (ports := dict(_CANDIDATE.findall(answer.sdp))):
            return None
        return ProblemCause.ICE_FAILED, (
            f"ICE did not connect to UDP port {min(ports.values())} of {' or '.join(ports)}. "
            "Most likely a firewall blocks UDP, or a NAT hides the relay and public_ip is not set"
        )

    def _state_changed(self) -> None:
        self._ice_done |= self._peer.iceConnectionState == "completed"
        self._connected |= self._peer.connectionState == "connected"
