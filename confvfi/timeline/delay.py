"""How long to hold a live stream back: what its gaps have needed lately, within the budget."""

import math

from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow

_DEFAULT_COST = 15 * TICKS_PER_MS  # the cost of a picture, until one has been measured
_LEAN = 7 * TICKS_PER_MS  # a viewer's jitter buffer hides a picture that is this late
# Of the slowest pictures' extra time, the pacer waits out this much, and the delay up to this much.
_COST_SLACK, _MAX_SLOW_COST = 12 * TICKS_PER_MS, 25 * TICKS_PER_MS
_RISE = 0.25  # of the stream's own time
_FALL = 0.02  # a receiver speeds its sound up no faster, and it would trail the picture
_CUT = 0.75  # to reach a lowered budget, for which some sound is left out
_LATE = 40 * TICKS_PER_MS  # more than jitter: a retransmission, or a stall
_COVERED, _MARGIN = 0.85, 1.15  # the rest, as after a second request, are seldom stalls
_STEP = CLOCK_RATE // 30
_ONE_EVENT = 90 * TICKS_PER_MS  # needs this close together are one stall, and no pattern


class Delay:
    """Maps source time to the caller's clock: a slot is due at its source time plus `shift`."""

    def __init__(self, budget: int) -> None:
        self.budget = self.limit = budget  # what it aims to stay within, and what it must
        self.longest_wait = budget  # follows a lowered budget down
        self.cut = 0  # all that was given back faster than sound can be sped up
        self.shift = 0
        self.fastest = 0  # the shift at which the quickest recent frame would not wait at all
        # What a new picture takes. The first of a gap includes work that the others reuse.
        self.first_cost = self.further_cost = _DEFAULT_COST
        self._transits, self._needs = SlidingWindow(4), SlidingWindow(4)
        self._first_costs, self._further_costs = SlidingWindow(3), SlidingWindow(3)
        self._last_need: int | None = None
        self._lateness = SlidingWindow(15)

    @property
    def added(self) -> int:
        return self.shift - self.fastest

    @property
    def ceiling(self) -> int:
        return self.fastest + self.budget

    def note_cost(self, cost: int, now: int, *, first: bool) -> None:
        (self._first_costs if first else self._further_costs).add(cost, now)

    def note_arrival(self, time: int, now: int) -> None:
        added = self.added
        self._transits.add(now - time, now)
        self.fastest = self._transits.quantile(0, now, 0)
        if (lateness := now - time - self.fastest) > _LATE:
            self._lateness.add(lateness, now)
        if not added:
            self.shift = self.fastest
        self.first_cost = self._first_costs.quantile(0.5, now, _DEFAULT_COST)
        self.further_cost = self._further_costs.quantile(0.5, now, self.first_cost)

    def needs(self, places: list[int], now: int) -> list[int]:
        """The shift that each slot needs, when those within the budget are made one by one."""
        cost, start, needs = self.first_cost, now, []
        for place in places:
            needs.append(start + cost - place)
            if needs[-1] <= self.ceiling:
                start, cost = start + cost, self.further_cost
        return needs

    def follow(self, needs: list[int], elapsed: int, now: int, *, wanted: bool) -> None:
        """Move towards recent needs, quickly up and slowly down; to nothing, if none is `wanted`.

        `needs` are the shifts that the newest gap asks for.
        """
        need = max((need - _LEAN for need in needs if need <= self.ceiling), default=None)
        if need is not None:
            self._needs.add(need, now)
        target = self.fastest
        if wanted and self._needs.spread(now) > _ONE_EVENT:
            target = self._needs.quantile(0.8, now, target)
            if need is not None and self._last_need is not None:
                target = max(target, min(need, self._last_need))  # twice in a row is no outlier
            slow = self._first_costs.quantile(0.97, now, 0)  # on a busy worker, pictures queue
            target += min(max(0, slow - self.first_cost - _COST_SLACK), _MAX_SLOW_COST)
        if wanted and self._lateness.spread(now) > _ONE_EVENT:
            # Over a long while, and in whole frames: each change in the delay shows.
            steps = math.ceil(_MARGIN * self._lateness.quantile(_COVERED, now, 0) / _STEP)
            target = max(target, self.fastest + steps * _STEP)
        self._last_need = need
        target = min(target, self.ceiling)
        self.shift += round(min(max(target - self.shift, -_FALL * elapsed), _RISE * elapsed))
        self.longest_wait = max(self.budget, min(self.longest_wait, self.added))
        self.shift = min(max(self.shift, self.fastest), self.fastest + self.longest_wait)
        if (cut := min(self.added - self.limit, round(_CUT * elapsed))) > 0:
            self.shift, self.cut = self.shift - cut, self.cut + cut
            self.longest_wait = self.added
