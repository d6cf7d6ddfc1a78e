"""Whether this machine keeps pace with one stream. Pure: it is handed the time."""

from confvfi.backoff import Backoff
from confvfi.timeline import CLOCK_RATE, Reason

_SHORTEST_REST, _LONGEST_REST = 8 * CLOCK_RATE, 256 * CLOCK_RATE
_FAILED_JOBS, _FAILING_TIME = 3, CLOCK_RATE  # in a row, and from the first of them to the last


class Pace:
    """Rests a stream that a stage cannot keep up with. Each try costs its viewers a hiccup, so
    each relapse doubles the rest.
    """

    def __init__(self) -> None:
        self.reason: Reason | None = None  # why it is resting
        self._rest = Backoff(_SHORTEST_REST, _LONGEST_REST)
        self._until = -_LONGEST_REST
        self._failed_jobs = self._first_failure = 0

    def rest(self, reason: Reason, now: int) -> None:
        if not self.reason:
            self._rest.note_failure(relapse=now - self._until < _LONGEST_REST)
            self.reason, self._until = reason, now + self._rest.wait

    def advance(self, now: int) -> None:
        if now >= self._until:
            self.reason = None

    def model_fails(self, now: int, *, made: bool) -> bool:
        """Note how a render job ended. Returns whether the model has stopped making pictures."""
        if not self._failed_jobs:
            self._first_failure = now
        self._failed_jobs = 0 if made else self._failed_jobs + 1
        fails = self._failed_jobs >= _FAILED_JOBS and now - self._first_failure >= _FAILING_TIME
        if fails:
            self._failed_jobs = 0
        return fails
