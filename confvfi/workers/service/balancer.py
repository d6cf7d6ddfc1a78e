"""The balancer, which shares one worker's time between its streams. Pure: it is handed the time."""

import bisect
import math
from collections.abc import Callable

from confvfi.workers.protocol import MAX_PICTURE_BYTES, ModelKey, StreamConfig
from confvfi.workers.service.costs import Cost, Estimate, Rate, fair_allowance
from confvfi.workers.service.governor import HEADROOM, Governor

MIN_SHARE = 0.25
MAX_QUEUE_SECONDS = 0.03
DRAIN_SECONDS = 0.2  # in which a backlog is worked off, since a full worker never would


class StreamDemand:
    """What one stream wants, and what it is given."""

    def __init__(self, config: StreamConfig) -> None:
        self.rate = Rate()
        self.governor = Governor()
        self.estimate = Estimate(0.0, 0.0, 0.0)
        self.allowance = math.inf
        self.load = self.queue_seconds = 0.0
        self.configure(config)

    def configure(self, config: StreamConfig) -> None:
        self.config, format = config, config.format
        self.keys: list[ModelKey] = []  # best first
        if format and format.nbytes <= MAX_PICTURE_BYTES:
            self.keys = [ModelKey(model, format) for model in config.ladder]

    def govern(self, now: float, models: dict[str, Estimate], rate: float) -> None:
        self.governor.update(now, models, rate, self.allowance, self.config.max_compute)
        self.load = 0.0
        if level := self.governor.level:
            self.estimate = models[level.model]
            self.load = self.estimate.typical * rate * level.share


class Balancer:
    """`cost` gives None for a model that is not warm. `capacity` is the part to share out."""

    def __init__(self, cost: Callable[[ModelKey], Cost | None], capacity: float) -> None:
        self.demands: list[StreamDemand] = []  # oldest first
        self._cost, self._capacity = cost, capacity

    @property
    def load(self) -> float:
        return sum(demand.load for demand in self.demands)

    def wanted(self) -> list[ModelKey]:
        """What the streams may use, each one's lightest model first."""
        return list(dict.fromkeys(key for each in self.demands for key in reversed(each.keys)))

    def place(self, demand: StreamDemand, now: float) -> None:
        """Gives a new or changed stream its level until the next `rebalance`."""
        models = {key.model: cost.estimate(now) for key in demand.keys if (cost := self._cost(key))}
        demand.govern(now, models, demand.rate.per_second(now))

    def rebalance(self, now: float, backlog: float = 0.0) -> None:
        """Frames come before quality: better models get only what the cheapest leave over."""
        known = {key: cost.estimate(now) for key in self.wanted() if (cost := self._cost(key))}
        rates, choices, claims = {}, {}, {}
        for demand in self.demands:
            rates[demand] = rate = demand.rate.per_second(now)
            choices[demand] = models = {k.model: known[k] for k in demand.keys if k in known}
            claims[demand] = rate * min((cost.typical for cost in models.values()), default=0.0)
        capacity = self._capacity - min(backlog / DRAIN_SECONDS, self._capacity / 2)
        allowances = _allowances(claims, capacity)
        spare = max(0.0, capacity - sum(allowances.values()))
        for demand in self.demands:
            demand.allowance = allowances[demand] + spare if demand in allowances else 0.0
            demand.govern(now, choices[demand], rates[demand])
            spare = max(0.0, spare + allowances.get(demand, 0.0) - demand.load)
        # At worst, a frame waits for one frame of every other busy stream.
        busy = {demand: demand.estimate.typical for demand in self.demands if demand.load}
        one_round = sum(busy.values())
        for demand in self.demands:
            demand.queue_seconds = min(one_round - busy.get(demand, 0.0), MAX_QUEUE_SECONDS)


def _allowances(claims: dict[StreamDemand, float], capacity: float) -> dict[StreamDemand, float]:
    """An even share that is too small to use serves nobody, so the newest are left out."""

    def starved(served: dict[StreamDemand, float]) -> list[StreamDemand]:
        most = fair_allowance(served.values(), capacity)
        return [
            demand
            for demand, claim in served.items()
            if claim * MIN_SHARE > most * (1 if demand.load else HEADROOM)
        ]

    def without(count: int) -> dict[StreamDemand, float]:
        left_out = set(candidates[:count])
        return {demand: claim for demand, claim in claims.items() if demand not in left_out}

    # One that has no frames now goes first, so that streams do not take turns.
    candidates = starved(claims)[::-1]
    candidates.sort(key=lambda demand: bool(demand.load))
    fewest = bisect.bisect(range(len(candidates)), False, key=lambda n: not starved(without(n)))
    served = without(fewest)
    most = fair_allowance(served.values(), capacity)
    return {demand: min(claim, most) for demand, claim in served.items()}
