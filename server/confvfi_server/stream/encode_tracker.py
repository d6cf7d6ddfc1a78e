"""Follows slots through the encoders, so that only what was sent is counted."""

from collections import deque

from confvfi.media.frames import Image
from confvfi.pipeline.pace import Pace
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Hold, Reason, Slot
from confvfi_server.common.timers import now
from confvfi_server.stream.stats import Stats

_MAX_WAIT = 120 * TICKS_PER_MS
# Pictures in a row, and their time: more than one hiccup or one burst can account for.
_MAX_STRAINED, _MAX_STRAIN = 7, 400 * TICKS_PER_MS


class EncodeTracker:
    """The slots that an encoder has. If it stays behind, the stream rests."""

    def __init__(self, stats: Stats, pace: Pace) -> None:
        self._stats, self._pace = stats, pace
        self._waiting: deque[tuple[Slot[Image], int]] = deque()
        self._strained = self._strained_since = 0

    def add(self, slot: Slot[Image]) -> None:
        time = now()
        while self._waiting and time - self._waiting[0][1] > CLOCK_RATE:  # its encoder has gone
            self._waiting.popleft()
        self._waiting.append((slot, time))

    def note_sent(self, timestamp: int) -> None:
        dropped = False
        while self._waiting and self._waiting[0][0].time <= timestamp:
            slot, since = self._waiting.popleft()
            if slot.time == timestamp:
                self._judge(strained=dropped or now() - since > _MAX_WAIT)
            else:
                dropped = True
                timing = {"index": slot.index, "time": slot.time, "due": slot.due}
                slot = Hold(reason=Reason.SLOW_ENCODER, **timing)
            self._stats.note_slot(slot, since)

    def _judge(self, *, strained: bool) -> None:
        if not self._strained:
            self._strained_since = now()
        self._strained = self._strained + 1 if strained else 0
        if self._strained >= _MAX_STRAINED and now() - self._strained_since >= _MAX_STRAIN:
            self._strained = 0
            self._pace.rest(Reason.SLOW_ENCODER, now())
