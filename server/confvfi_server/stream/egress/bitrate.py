"""How many bits a second one viewer may be sent. Pure: it is handed the time."""

from confvfi.backoff import Backoff
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.stream.egress.reception import Reception

# Viewers of like bandwidth land on one rung, and share its encoder.
LADDER = tuple(round(40_000 * 1.3**step) for step in range(17))
_WINDOW_SECONDS = 2
_CONGESTED_LOSS = 0.12
_CONGESTED_QUEUE = 250 * TICKS_PER_MS  # more than jitter adds to a round trip
_LOW_ESTIMATE = 0.75  # of what is sent; jitter alone brings an estimate down to 0.85
_CONFIRMED = CLOCK_RATE  # an estimate that stays low for this long is no hiccup
_RISING = 1.03  # of a spell's lowest estimate; a congested link's wavers by less
_STRAINED_REPORTS = 3  # in a row; one outage can fall into two
_DRAINED = 4 * CLOCK_RATE  # by then, congestion is no longer left over from before a step
_OVERSHOOT = 1.5  # of an encoder's cap; a key frame adds less
_PROBE_TIME = 5 * CLOCK_RATE // 2
_PROBE_MARGIN = 1.15
_PROBE_QUEUE = 60 * TICKS_PER_MS
_FALLING = 0.97
_SHORTEST_WAIT, _LONGEST_WAIT = 8 * CLOCK_RATE, 64 * CLOCK_RATE


class BitrateController:
    """Steps down when congestion lasts, and up slowly; a probe that fails doubles the next wait.

    Before a step up, padding tries the higher rate. It stops at the first sign of a queue, so a
    failure costs the viewer no frame.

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
        self._moved_at = self._raised_at = -_LONGEST_WAIT
        self._probe_at = 0  # when the next probe may start, or this one did
        self._probed: int | None = None  # the rung that is being tried
        self._padding = self._sent_at = 0

    def take_padding(self) -> int:
        """The bytes to send on top of the frames so far."""
        padding, self._padding = self._padding, 0
        return padding

    def note_sent(self, size: int, now: int) -> None:
        self._sent.add(size, now)
        if self.limit is not None and (self.cap or self._rate(now)) > max(self.limit, LADDER[0]):
            self._lower(self.limit, now)
        elif self._probed:
            self._go_on_probing(self._probed, now)
        elif self.cap and now >= self._probe_at:
            self._start_probe(self.cap, now)
        self._sent_at = now

    def note_estimate(self, bit_rate: int, now: int) -> None:
        if bit_rate < _FALLING * (self._estimate or 0):
            self._fail_probe(now)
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
            usual = self._round_trips.quantile(0.5, now, reception.round_trip)
            if reception.round_trip > usual + _PROBE_QUEUE:  # not the best: jitter is no queue
                self._fail_probe(now)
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
        self._fail_probe(now)
        self._probe_at = now + self._backoff.wait
        if self.cap and (rate := self._rate(now)) > _OVERSHOOT * self.cap:
            fitting = fitting * self.cap // rate  # on a busy picture, only a smaller size helps
        if self.cap and now - self._moved_at >= _DRAINED:
            fitting = min(fitting, self.cap - 1)
        if confirmed and not (self.cap and fitting >= self.cap):
            self._backoff.note_failure(relapse=now - self._raised_at < self._backoff.wait)
            self._lower(fitting, now)

    def _lower(self, fitting: int, now: int) -> None:
        if self.cap is None:
            self._uncapped_rate = self._rate(now)
        rung = max((rung for rung in LADDER if rung <= fitting), default=LADDER[0])
        self._move(min(rung, self.cap or rung), now)

    def _start_probe(self, cap: int, now: int) -> None:
        higher = next((rung for rung in LADDER if rung > cap), 2 * cap)
        has_room = self._estimate is None or self._estimate >= 1.35 * self._rate(now)
        if has_room and (self.limit is None or higher <= self.limit):
            self._probed, self._probe_at = higher, now

    def _go_on_probing(self, rung: int, now: int) -> None:
        if now - self._probe_at < _PROBE_TIME:
            elapsed = min(now - self._sent_at, CLOCK_RATE // 10) / CLOCK_RATE
            self._padding = max(0, round((_PROBE_MARGIN * rung - self._rate(now)) / 8 * elapsed))
        else:
            self._move(rung if rung in LADDER and rung < self._uncapped_rate else None, now)
            self._raised_at, self._probe_at = now, now + _WINDOW_SECONDS * CLOCK_RATE

    def _fail_probe(self, now: int) -> None:
        if self._probed:
            self._backoff.note_failure(relapse=True)
            self._probed, self._probe_at = None, now + self._backoff.wait
            self._moved_at = now  # the estimate has just been pulled down by the probe itself

    def _move(self, cap: int | None, now: int) -> None:
        self.cap, self._moved_at = cap, now
        self._low, self._strain = None, 0
        self._probed, self._probe_at = None, now + self._backoff.wait
