"""Timeouts for HTTP connections. uvicorn has one only for the pause between two requests."""

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

STALL_SECONDS = 15


class HttpConnection(H11Protocol):
    """An HTTP connection that notices a client which sends no whole request, or reads nothing."""

    _progress_at: float | None = None
    _last_cycle: object = None
    _last_unsent = 0

    @property
    def waits_for_client(self) -> bool:
        receiving = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        return receiving or self.transport.get_write_buffer_size() > 0

    def close_if_stalled(self, now: float) -> None:
        """Call it about once a second."""
        unsent = self.transport.get_write_buffer_size()
        moved = self.cycle is not self._last_cycle or unsent < self._last_unsent
        self._last_cycle, self._last_unsent = self.cycle, unsent
        if self._progress_at is None or moved or not self.waits_for_client:
            self._progress_at = now
        elif now - self._progress_at >= STALL_SECONDS:
            self.transport.abort()
