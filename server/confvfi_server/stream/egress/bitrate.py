"""How many bits a second one viewer may be sent. Pure: it is handed the time."""

from confvfi.backoff import Backoff
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.stream.egress.reception import Reception

# Viewers of like bandwidth land on one rung, and share its encoder.
LADDER = tuple(round(40_000 * 1.6**step) for step in range(10))
_WINDOW_SECONDS = 2
_CONGESTED_LOSS = 0.12
_CONGESTED_QUEUE = 250 * TICKS_PER_MS  # more than jitter adds to a round trip
_LOW_ESTIMATE = 0.75  # of what is sent; jitter alone brings an estimate down to 0.85
_CONFIRMED = CLOCK_RATE  # an estimate that stays low for this long is no hiccup
_RISING = 1.03  # of a spell's lowest estimate; a congested link's wavers by less
_STRAINED_REPORTS = 3  # in a row; one outage can fall into two
_DRAINED = 4 * CLOCK_RATE  # by then, congestion is no longer left over from before a step
_SHORTEST_WAIT, _LONGEST_WAIT = 8 * CLOCK_RATE, 64 * CLOCK_RATE


class BitrateController:
    """Steps down when congestion lasts, and up slowly; a step up that fails doubles the next wait.

    A lower rate cures neither jitter nor an outage, though each pulls a receiver's estimate down.
    That starts at what is sent and creeps up from there, so one that is rising says little.
    """

    def __init__(self) -> None:
        self.cap: int | None = None
        self.limit: int | None = None  # known beforehand, where an estimate is only a guess
        self._sent, self._round_trips = SlidingWindow(_WINDOW_SECONDS), SlidingWindow(30)
        self._estimate: int | None = None
        self._low: tuple[int, int] | None = None  # since when the estimate is, and its lowest
        self._strain = 0
        self._uncapped_rate = 0
        self._backoff = Backoff(_SHORTEST_WAIT, _LONGEST_WAIT)
        self._moved_at = self._warned_at = self._raised_at = -_LONGEST_WAIT

    def note_sent(self, size: int, now: int) -> None:
        self._sent.add(size, now)
        if self.limit is not None and (self.cap or self._rate(now)) > max(self.limit, LADDER[0]):
            self._lower(self.limit, now)
        elif self.cap and now - max(self._moved_at, self._warned_at) >= self._backoff.wait:
            self._try_higher(self.cap, now)

    def note_estimate(self, bit_rate: int, now: int) -> None:
        self._estimate = bit_rate
        since, lowest = self._low or (now, bit_rate)
        self._low = None
        if bit_rate < min(
            _LOW_ESTIMATE * self._rate(now), _RISING * lowest
        ) and not self._just_moved(now):
            self._low = since, min(lowest, bit_rate)
            self._warn(bit_rate, now, confirmed=now - since >= _CONFIRMED)

    def note_reception(self, reception: Reception, now: int) -> None:
        """A full queue drops packets without growing, which an estimate by delay misses."""
        rate, queue = self._rate(now), 0
        if reception.round_trip is not None:
            self._round_trips.add(reception.round_trip, now)
            queue = reception.round_trip - min(self._round_trips.values(now))
        estimate = self._estimate or rate
        queued, lossy = (
            queue > _CONGESTED_QUEUE and estimate < rate,
            reception.loss > _CONGESTED_LOSS,
        )
        if self._just_moved(now) or not (queued or lossy):
            self._strain = 0
            return
        self._strain += queued + lossy
        # Retransmissions crowd a narrow link, so the loss makes it seem narrower still.
        fitting = estimate if estimate < rate else round(0.85 * (1 - reception.loss) * rate)
        self._warn(fitting, now, confirmed=self._strain >= _STRAINED_REPORTS or bool(self._low))

    def _rate(self, now: int) -> int:
        return 8 * sum(self._sent.values(now)) // _WINDOW_SECONDS

    def _just_moved(self, now: int) -> bool:
        """Whether feedback still speaks of the rate before the last step."""
        return now - self._moved_at < _WINDOW_SECONDS * CLOCK_RATE

    def _warn(self, fitting: int, now: int, *, confirmed: bool) -> None:
        self._warned_at = now
        if self.cap and now - self._moved_at >= _DRAINED:
            fitting = min(fitting, self.cap - 1)  # an encoder may overshoot its cap
        if confirmed and not (self.cap and fitting >= self.cap):
            self._backoff.note_failure(relapse=now - self._raised_at < self._backoff.wait)
            self._lower(fitting, now)

    def _lower(self, fitting: int, now: int) -> None:
        if self.cap is None:
            self._uncapped_rate = self._rate(now)
        rung = max((rung for rung in LADDER if rung <= fitting), default=LADDER[0])
        self._move(min(rung, self.cap or rung), now)

    def _try_higher(self, cap: int, now: int) -> None:
        higher = next((rung for rung in LADDER if rung > cap), 2 * cap)
        has_room = self._estimate is None or self._estimate >= 1.35 * self._rate(now)
        if has_room and (self.limit is None or higher <= self.limit):
            self._raised_at = now
            self._move(higher if higher in LADDER and higher < self._uncapped_rate else None, now)

    def _move(self, cap: int | None, now: int) -> None:
        self.cap, self._moved_at = cap, now
        self._low, self._strain = None, 0
