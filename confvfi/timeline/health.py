"""Whether a live stream is choppy enough to be worth filling, with hysteresis."""

from confvfi.backoff import Backoff
from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow

STALL = 55 * TICKS_PER_MS  # a frame this overdue is worth predicting; one skipped frame is not
# Where the delay covers most late frames, a short overrun harms less than a second encode.
STALL_BEHIND_DELAY = 80 * TICKS_PER_MS
_MISSING_SECONDS, _MAX_MISSING = 2, 3
_SHORTEST_CALM, _LONGEST_CALM = 4 * CLOCK_RATE, 32 * CLOCK_RATE


class Health:
    """Each switch costs a key frame, so a relapse doubles the calm that is asked for next."""

    def __init__(self) -> None:
        self.choppy = False
        self._missing = SlidingWindow(_MISSING_SECONDS)
        self._calm = Backoff(_SHORTEST_CALM, _LONGEST_CALM)
        self._troubled_at = 0
        self._recovered_at: int | None = None

    def note_frame(self, missing: int, now: int, *, stalled: bool) -> None:
        """`missing` counts the output slots between this real frame and the last."""
        self._missing.add(missing, now)
        if stalled or (missing and sum(self._missing.values(now)) > _MAX_MISSING):
            self.note_trouble(now)
        elif self.choppy and now - self._troubled_at >= self._calm.wait:
            self.choppy, self._recovered_at = False, now

    def note_trouble(self, now: int) -> None:
        if not self.choppy and self._recovered_at is not None:
            self._calm.note_failure(relapse=now - self._recovered_at < 2 * self._calm.wait)
        self.choppy, self._troubled_at = True, now
