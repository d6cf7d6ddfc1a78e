"""Shares one worker's time between its streams. Pure: it is handed the time."""

import math
from dataclasses import dataclass, field

from confvfi.workers.costs import Cost, Estimate, Rate, fair_allowance
from confvfi.workers.governor import HEADROOM, LEAST_SHARE, Governor
from confvfi.workers.mailbox import Layout
from confvfi.workers.orders import WarmUp

INTERVAL = 0.1
LONGEST_QUEUE_SECONDS = 0.03
FORMATS_REMEMBERED = 256


@dataclass(eq=False)
class Demand:
    """What one stream wants, and what it is given."""

    ladder: list[str]  # the models that it may use, best first
    layout: Layout | None = None
    max_compute: float = 0.05
    rate: Rate = field(default_factory=Rate)
    governor: Governor = field(default_factory=Governor)
    estimate: Estimate = Estimate(0.0, 0.0, 0.0)  # noqa: RUF009 (it is immutable)
    load: float = 0.0
    queue_seconds: float = 0.0


class Balancer:
    def __init__(self) -> None:
        self.demands: list[Demand] = []
        self.costs: dict[WarmUp, Cost] = {}
        self.broken: set[WarmUp] = set()
        self._suspects: set[WarmUp] = set()
        self._due = -math.inf

    @property
    def load(self) -> float:
        return sum(demand.load for demand in self.demands)

    def cold(self, demand: Demand) -> list[WarmUp]:
        """What is still to be warmed up for a stream, the lightest model first."""
        orders = reversed(self._orders(demand))
        return [order for order in orders if order not in self.costs and order not in self.broken]

    def measured(self, order: WarmUp, seconds: float) -> None:
        self.costs[order] = Cost(seconds)
        self._suspects.discard(order)
        if len(self.costs) > FORMATS_REMEMBERED:
            del self.costs[next(iter(self.costs))]

    def lost_during(self, order: WarmUp) -> None:
        """A warm-up that kills its worker twice is given up, for the other streams' sake."""
        (self.broken if order in self._suspects else self._suspects).add(order)

    def forgive(self, demand: Demand) -> None:
        """Try a stream's models again: a checkpoint may have been mended."""
        self.broken.difference_update(self._orders(demand))

    def refresh(self, now: float) -> None:
        if now >= self._due:
            self.rebalance(now)

    def rebalance(self, now: float) -> None:
        self._due = now + INTERVAL
        rates = {demand: demand.rate.per_second(now) for demand in self.demands}
        orders = {order for demand in self.demands for order in self._orders(demand)}
        known = {order: self.costs[order].estimate(now) for order in orders & self.costs.keys()}
        choices = {
            demand: {order.model: known[order] for order in self._orders(demand) if order in known}
            for demand in self.demands
        }
        allowances = _allowances(
            {
                demand: [rates[demand] * cost.typical for cost in models.values()] or [0.0]
                for demand, models in choices.items()
            }
        )
        for demand, models in choices.items():
            allowance = allowances.get(demand, 0.0)
            demand.governor.update(now, models, rates[demand], allowance, demand.max_compute)
            demand.load = 0.0
            if level := demand.governor.level:
                demand.estimate = models[level.model]
                demand.load = demand.estimate.typical * rates[demand] * level.share
        # At worst, a frame waits for one frame of every other busy stream.
        busy = {demand: demand.estimate.typical for demand in self.demands if demand.load}
        one_round = sum(busy.values())
        for demand in self.demands:
            demand.queue_seconds = min(one_round - busy.get(demand, 0.0), LONGEST_QUEUE_SECONDS)

    @staticmethod
    def _orders(demand: Demand) -> list[WarmUp]:
        if demand.layout is None or not demand.layout.fits:
            return []
        return [WarmUp(model, demand.layout) for model in demand.ladder]


def _allowances(claims: dict[Demand, list[float]]) -> dict[Demand, float]:
    """An even share that is too small to use serves nobody, so the newest streams are left out.

    `claims` are what each of a stream's models would take of the worker, oldest stream first.
    """
    served = list(claims)
    while True:
        allowance = fair_allowance([max(claims[demand]) for demand in served])
        starved = [
            demand
            for demand in served
            if min(claims[demand]) * LEAST_SHARE > allowance * (1 if demand.load else HEADROOM)
        ]
        if not starved:
            return dict.fromkeys(served, allowance)
        # One that has no frames now goes first, so that streams do not take turns.
        served.remove(min(reversed(starved), key=lambda demand: bool(demand.load)))
