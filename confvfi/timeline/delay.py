"""How long to hold a live stream back: what its gaps have needed lately, within the budget."""

from collections import deque

from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS

_MAX_SAMPLES = 512
_FIRST_GUESS = 15 * TICKS_PER_MS  # the cost of a picture, until one has been measured
_LEAN = 7 * TICKS_PER_MS  # a viewer's jitter buffer hides a picture that is this late
_RISE, _FALL = 0.25, 0.04  # of the stream's own time


class Recent:
    """The samples of the last few seconds."""

    def __init__(self, seconds: float) -> None:
        self._span = seconds * CLOCK_RATE
        self._samples: deque[tuple[int, int]] = deque(maxlen=_MAX_SAMPLES)

    def add(self, value: int, now: int) -> None:
        self._samples.append((now, value))

    def quantile(self, share: float, now: int, default: int) -> int:
        while self._samples and self._samples[0][0] < now - self._span:
            self._samples.popleft()
        values = sorted(value for _, value in self._samples)
        return values[int(share * len(values))] if values else default


class Delay:
    """Maps source time to the caller's clock: a slot is due at its source time plus `shift`."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.shift = 0
        # What a new picture takes. The first of a gap includes work that the others reuse.
        self.first_cost = self.further_cost = _FIRST_GUESS
        self._fastest = 0  # the shift at which the quickest recent frame would not wait at all
        self._transits, self._needs = Recent(4), Recent(4)
        self._first_costs, self._further_costs = Recent(3), Recent(3)
        self._last_need: int | None = None

    @property
    def added(self) -> int:
        return self.shift - self._fastest

    @property
    def ceiling(self) -> int:
        return self._fastest + self.budget

    def note_cost(self, cost: int, now: int, *, first: bool) -> None:
        (self._first_costs if first else self._further_costs).add(cost, now)

    def note_arrival(self, time: int, now: int) -> None:
        if time == 0:
            self.shift = now
        self._transits.add(now - time, now)
        self._fastest = self._transits.quantile(0, now, 0)
        self.first_cost = self._first_costs.quantile(0.5, now, _FIRST_GUESS)
        self.further_cost = self._further_costs.quantile(0.5, now, self.first_cost)

    def follow(self, need: int | None, elapsed: int, now: int) -> None:
        """Move towards recent needs, quickly up and slowly down.

        `need` is the shift that the newest gap asks for, if there is one.
        """
        if need is not None:
            need -= _LEAN
            self._needs.add(need, now)
        target = self._needs.quantile(0.8, now, self._fastest)
        if need is not None and self._last_need is not None:
            target = max(target, min(need, self._last_need))  # twice in a row is no outlier
        self._last_need = need
        self.shift += round(min(max(target - self.shift, -_FALL * elapsed), _RISE * elapsed))
        self.shift = min(max(self.shift, self._fastest), self.ceiling)
