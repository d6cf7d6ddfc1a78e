"""What a viewer is sent against loss on its own link. Pure: it is handed the time."""

from confvfi.timeline import TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.stream.egress.reception import Reception

_LOSSY_REPORTS, _LOSS_SECONDS = 2, 15
_HEAVY_LOSS = 0.1
_QUEUED = 100 * TICKS_PER_MS  # on top of the best round trip
_DRAINING = 3000 * TICKS_PER_MS  # until then, reports still count what a full queue dropped
_NOTICING = 50 * TICKS_PER_MS  # a frame to see a hole, a browser's timers, and decoding
_MAX_PLAYOUT_DELAY = 200 * TICKS_PER_MS


class Protection:
    """Against random loss alone: on a link that is full, more packets would only lose more."""

    def __init__(self) -> None:
        self.copies = 0  # of each audio packet; with any, retransmissions go twice too
        self.playout_delay = 0  # the least that the viewer is asked to buffer
        self._losses, self._round_trips = SlidingWindow(_LOSS_SECONDS), SlidingWindow(30)
        self._drained_at = 0

    def note_reception(self, reception: Reception, now: int) -> None:
        if reception.round_trip is not None:
            self._round_trips.add(reception.round_trip, now)
        best = self._round_trips.quantile(0, now, 0)
        queued = (reception.round_trip or best) - best > _QUEUED
        if queued:
            self._losses, self._drained_at = SlidingWindow(_LOSS_SECONDS), now + _DRAINING
        elif reception.loss and now >= self._drained_at:
            self._losses.add(round(100 * reception.loss), now)
        lossy = len(self._losses.values(now)) >= _LOSSY_REPORTS
        heavy = self._losses.quantile(0.5, now, 0) > 100 * _HEAVY_LOSS
        self.copies = lossy + heavy if lossy else 0
        # Time for two requests. It is kept as it is, since each change shows.
        wanted = min(2 * best + _NOTICING, _MAX_PLAYOUT_DELAY)
        self.playout_delay = self.playout_delay or wanted if lossy else 0
