"""Follows slots through the encoders, so that only what was sent is counted."""

from collections import deque

from confvfi.media.frames import Image
from confvfi.pipeline.pace import Pace
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Hold, Reason, Slot
from confvfi_server.common.timers import now
from confvfi_server.stream.stats import Stats

_MAX_WAIT = 120 * TICKS_PER_MS
_JUDGED, _MAX_LATE = 8, 5  # of the last slots


class Outbox:
    """The slots that an encoder has. If most of them wait long or are dropped, the stream rests."""

    def __init__(self, stats: Stats, pace: Pace) -> None:
        self._stats, self._pace = stats, pace
        self._waiting: deque[tuple[Slot[Image], int]] = deque()
        self._late: deque[bool] = deque(maxlen=_JUDGED)

    def add(self, slot: Slot[Image]) -> None:
        time = now()
        while self._waiting and time - self._waiting[0][1] > CLOCK_RATE:  # its encoder has gone
            self._waiting.popleft()
        self._waiting.append((slot, time))

    def note_sent(self, timestamp: int) -> None:
        while self._waiting and self._waiting[0][0].time <= timestamp:
            slot, since = self._waiting.popleft()
            dropped = slot.time < timestamp
            if dropped:
                timing = {"index": slot.index, "time": slot.time, "due": slot.due}
                slot = Hold(reason=Reason.SLOW_ENCODER, **timing)
            self._stats.note_slot(slot, since)
            self._late.append(dropped or now() - since > _MAX_WAIT)
        if sum(self._late) > _MAX_LATE:
            self._late.clear()
            self._pace.rest(Reason.SLOW_ENCODER, now())
