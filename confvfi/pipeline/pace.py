"""Whether this machine keeps pace with one stream. Pure: it is handed the time."""

from confvfi.backoff import Backoff
from confvfi.timeline import CLOCK_RATE, Reason

_SHORTEST_REST, _LONGEST_REST = 8 * CLOCK_RATE, 256 * CLOCK_RATE
_FAILED_JOBS, _FAILING_TIME = 3, CLOCK_RATE  # in a row, and from the first of them to the last
_RESTS = {Reason.LATE: Reason.SLOW_MODEL, Reason.OVERLOAD: Reason.OVERLOAD}


class Pace:
    """Rests a stream that a stage cannot keep up with. Each try costs its viewers a hiccup, so
    each relapse doubles the rest.
    """

    def __init__(self) -> None:
        self.unfit_model: Reason | None = None  # known without a try, and so needs no rest
        self._resting: Reason | None = None
        self._rest = Backoff(_SHORTEST_REST, _LONGEST_REST)
        self._until = -_LONGEST_REST
        self._failed_jobs = self._first_failure = 0

    @property
    def reason(self) -> Reason | None:
        return self._resting or self.unfit_model

    def rest(self, reason: Reason, now: int) -> None:
        if not self._resting:
            self._rest.note_failure(relapse=now - self._until < _LONGEST_REST)
            self._resting, self._until = reason, now + self._rest.wait

    def try_again(self) -> None:
        """The work has changed, so what was too slow may no longer be."""
        self._resting, self._until = None, -_LONGEST_REST

    def advance(self, now: int) -> None:
        if now >= self._until:
            self._resting = None

    def note_job(self, failure: Reason | None, now: int) -> None:
        if not self._failed_jobs:
            self._first_failure = now
        self._failed_jobs = self._failed_jobs + 1 if failure else 0
        lasting = self._failed_jobs >= _FAILED_JOBS and now - self._first_failure >= _FAILING_TIME
        if failure and lasting:
            self._failed_jobs = 0
            if failure is Reason.WARMING_UP:  # the worker says when that is over
                self.unfit_model = failure
            else:
                self.rest(_RESTS.get(failure, failure), now)
