"""The governor of a stream's model and share of frames. Pure: it is handed the time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from confvfi.backoff import Backoff
from confvfi.workers.service.costs import Estimate

HEADROOM = 0.9
MIN_WAIT = 2.0
MAX_WAIT = 32.0


class Level(NamedTuple):
    model: str
    share: float  # of the frames asked for


class Governor:
    """The share follows the allowance at once. A better model has to wait, longer if it flaps."""

    def __init__(self) -> None:
        self.level: Level | None = None
        self._backoff = Backoff(MIN_WAIT, MAX_WAIT)
        self._blocked_at = self._raised_at = -math.inf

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
        ladder = list(models)

        def fits(model: str, margin: float = 1.0) -> bool:
            cost = models[model]
            # The cheapest model is tried even when slow: the scheduler skips what is hopeless.
            return model == cheapest or (
                cost.slow <= max_compute * margin and cost.typical * rate <= allowance * margin
            )

        if self.level is None or self.level.model not in models:
            model, self._blocked_at = next(filter(fits, ladder)), now
        elif not fits(model := self.level.model):
            self._backoff.note_failure(relapse=now - self._raised_at < MAX_WAIT)
            model = next(filter(fits, ladder[ladder.index(model) :]), cheapest)
            self._blocked_at, self._raised_at = now, -math.inf
        elif not (better := [m for m in ladder[: ladder.index(model)] if fits(m, HEADROOM)]):
            self._blocked_at = now
        elif now - self._blocked_at >= self._backoff.wait:
            model = better[-1]
            self._blocked_at = self._raised_at = now
        claim = models[model].typical * rate
        self.level = Level(model, allowance / claim if claim > allowance else 1.0)
