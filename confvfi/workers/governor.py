"""Which model a stream gets, and how many of its frames. Pure: it is handed the time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from confvfi.workers.costs import Estimate

LEAST_SHARE = 0.25
REDUCED_SHARES = (0.75, 0.5, LEAST_SHARE, 0.0)
HEADROOM = 0.9
SHORTEST_WAIT = 2.0
LONGEST_WAIT = 32.0


class Level(NamedTuple):
    model: str
    share: float  # of the frames asked for


class Governor:
    """Steps down at once and up slowly; a step up that does not hold doubles the next wait."""

    def __init__(self) -> None:
        self.level: Level | None = None
        self._wait = SHORTEST_WAIT
        self._no_room_at = -math.inf
        self._raised_at = -math.inf
        self._moved_at = -math.inf
        self._credit = 0.0

    def update(
        self,
        now: float,
        models: Mapping[str, Estimate],
        rate: float,
        allowance: float,
        max_compute: float,
    ) -> None:
        """`models` come best first; `rate` is the frames asked for each second."""
        if not models:
            self.level = None
            return
        cheapest = min(models, key=lambda model: models[model].typical)
        levels = [Level(model, 1.0) for model in models]
        levels += [Level(cheapest, share) for share in REDUCED_SHARES]

        def fits(level: Level, margin: float) -> bool:
            cost = models[level.model]
            # The cheapest model is tried even when slow: the scheduler skips what is hopeless.
            quick = level.model == cheapest or cost.slow <= max_compute * margin
            return quick and cost.typical * rate * level.share <= allowance * margin

        if self.level is None or self.level not in levels:
            self._move(now, next(level for level in levels if fits(level, 1.0)))
            return
        place = levels.index(self.level)
        better = [level for level in levels[:place] if fits(level, HEADROOM)]
        if not fits(self.level, 1.0):
            flapped = now - self._raised_at < LONGEST_WAIT
            self._wait = min(2 * self._wait, LONGEST_WAIT) if flapped else self._wait
            self._raised_at = -math.inf
            self._move(now, next(level for level in levels[place:] if fits(level, 1.0)))
        elif not better:
            if now - self._moved_at > LONGEST_WAIT:
                self._wait = SHORTEST_WAIT
            self._no_room_at = now
        elif now - self._no_room_at >= self._wait:
            self._raised_at = now
            self._move(now, better[-1])

    def admit(self) -> bool:
        """Whether to make the next frame; the admitted ones are spread evenly."""
        if not self.level or not self.level.share:
            return False
        self._credit += self.level.share
        admitted = self._credit >= 1
        self._credit -= admitted
        return admitted

    def refund(self) -> None:
        """An admitted frame was crowded out, so admit the next: colliding streams drift apart."""
        self._credit = max(self._credit, 1 - self.level.share if self.level else 0.0)

    def _move(self, now: float, level: Level) -> None:
        self.level = level
        self._no_room_at = self._moved_at = now
