"""How many bits a second one viewer may be sent. Pure: it is handed the time."""

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.recent import Recent

# Viewers of like bandwidth land on one rung, and share its encoder.
RUNGS = tuple(round(40_000 * 1.6**step) for step in range(10))
_WINDOW_SECONDS = 2
_CONGESTED_LOSS = 0.12
_CONFIRMED = CLOCK_RATE // 2  # warnings that last this long are no hiccup
_SHORTEST_WAIT, _LONGEST_WAIT = 8 * CLOCK_RATE, 64 * CLOCK_RATE


class Allowance:
    """Steps down at once and up slowly; a step up that does not hold doubles the next wait.

    A receiver's estimate starts at what it is sent and creeps up from there, so a low one says
    little. One that is low and not rising means congestion.
    """

    def __init__(self) -> None:
        self.cap: int | None = None
        self.limit: int | None = None  # known beforehand, where an estimate is only a guess
        self._sent, self._warnings = Recent(_WINDOW_SECONDS), Recent(3)
        self._estimate: int | None = None
        self._uncapped_rate = 0
        self._wait = _SHORTEST_WAIT
        self._moved_at = self._warned_at = self._raised_at = -_LONGEST_WAIT

    def note_sent(self, size: int, now: int) -> None:
        self._sent.add(size, now)
        if self.limit is not None and (self.cap or self._rate(now)) > max(self.limit, RUNGS[0]):
            self._lower(self.limit, now)
        elif self.cap and now - max(self._moved_at, self._warned_at) >= self._wait:
            self._try_higher(self.cap, now)

    def note_estimate(self, bit_rate: int, now: int) -> None:
        last, self._estimate = self._estimate, bit_rate
        if last is not None and bit_rate <= last and bit_rate < 0.9 * self._rate(now):
            self._warn(bit_rate, now)

    def note_loss(self, share: float, now: int) -> None:
        """A full queue drops packets without growing, which an estimate by delay misses."""
        if share > _CONGESTED_LOSS:
            self._warn(round(0.85 * (1 - share) * self._rate(now)), now)

    def _rate(self, now: int) -> int:
        return 8 * sum(self._sent.values(now)) // _WINDOW_SECONDS

    def _warn(self, fitting: int, now: int) -> None:
        if now - self._moved_at < _WINDOW_SECONDS * CLOCK_RATE:
            return  # it speaks of the rate before the last step
        self._warned_at = now
        self._warnings.add(fitting, now)
        if self._warnings.spread(now) >= _CONFIRMED:
            relapse = now - self._raised_at < self._wait
            self._wait = min(2 * self._wait, _LONGEST_WAIT) if relapse else _SHORTEST_WAIT
            self._lower(fitting, now)

    def _lower(self, fitting: int, now: int) -> None:
        if self.cap is None:
            self._uncapped_rate = self._rate(now)
        rung = max((rung for rung in RUNGS if rung <= fitting), default=RUNGS[0])
        self._move(min(rung, self.cap or rung), now)

    def _try_higher(self, cap: int, now: int) -> None:
        higher = next((rung for rung in RUNGS if rung > cap), 2 * cap)
        has_room = self._estimate is None or self._estimate >= 1.35 * self._rate(now)
        if has_room and (self.limit is None or higher <= self.limit):
            self._raised_at = now
            self._move(higher if higher in RUNGS and higher < self._uncapped_rate else None, now)

    def _move(self, cap: int | None, now: int) -> None:
        self.cap, self._moved_at, self._warnings = cap, now, Recent(3)
