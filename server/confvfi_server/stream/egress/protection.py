"""What a viewer is sent against loss on its own link. Pure: it is handed the time."""

from confvfi.timeline import TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.stream.egress.reception import Reception

_LOSSY_REPORTS = 2
_HEAVY_LOSS = 0.1
_QUEUED = 100 * TICKS_PER_MS  # on top of the best round trip
_NOTICING = 70 * TICKS_PER_MS  # a frame to see a hole, a browser's timers, and decoding
_MAX_PLAYOUT_DELAY = 200 * TICKS_PER_MS


class Protection:
    """Against random loss alone: on a link that is full, more packets would only lose more."""

    def __init__(self) -> None:
        self.copies = 0  # of each audio packet; with any, retransmissions go twice too
        self.playout_delay = 0  # the least that the viewer is asked to buffer
        self._losses, self._round_trips = SlidingWindow(15), SlidingWindow(30)

    def note_reception(self, reception: Reception, now: int) -> None:
        if reception.round_trip is not None:
            self._round_trips.add(reception.round_trip, now)
        best = self._round_trips.quantile(0, now, 0)
        queued = (reception.round_trip or best) - best > _QUEUED
        if reception.loss and not queued:
            self._losses.add(round(100 * reception.loss), now)
        lossy = len(self._losses.values(now)) >= _LOSSY_REPORTS
        heavy = self._losses.quantile(0.5, now, 0) > 100 * _HEAVY_LOSS
        self.copies = lossy + heavy if lossy and not queued else 0
        # Time for two requests. It is kept as it is, since each change shows.
        wanted = min(2 * best + _NOTICING, _MAX_PLAYOUT_DELAY)
        self.playout_delay = self.playout_delay or wanted if lossy else 0
