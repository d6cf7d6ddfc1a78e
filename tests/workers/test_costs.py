"""The cost model, the governor and the balancer, in simulated time."""

from itertools import pairwise

import pytest

from confvfi.workers.balancer import Balancer, Demand
from confvfi.workers.costs import CAPACITY, Cost, Estimate, fair_allowance
from confvfi.workers.governor import Governor
from confvfi.workers.orders import WarmUp
from confvfi.workers.worker import USUAL_LAYOUT

MODELS = {"fine": Estimate(0.02, 0.02, 0.02), "fast": Estimate(0.01, 0.01, 0.01)}


def changes(governor, allowance_at, seconds):
    """The times at which the level changed, for a stream that asks for 20 frames a second."""
    found = []
    for tick in range(10 * seconds):
        governor.update(tick / 10, MODELS, 20, allowance_at(tick / 10), 0.05)
        if not found or found[-1][1] != governor.level:
            found.append((tick / 10, governor.level))
    return found


def test_the_estimate_ignores_a_stall_follows_a_slow_spell_and_recovers():
    cost = Cost(0.01)
    cost.record(0, 0.9)
    assert cost.estimate(0).slow == 0.01
    for tick in range(10):
        cost.record(tick / 10, 0.03)
    assert cost.estimate(1) == pytest.approx((0.03, 0.03, 0.03))
    assert cost.estimate(5).typical == pytest.approx(0.01)


def test_a_still_spell_does_not_make_motion_look_free():
    cost = Cost(0.01)
    cost.record(0, 0.0001)
    assert cost.estimate(5).typical == pytest.approx(0.01)


def test_small_claims_are_met_and_large_ones_share_the_rest():
    assert fair_allowance([5.0]) == CAPACITY
    assert fair_allowance([0.1, 2.0, 9.0]) == pytest.approx((CAPACITY - 0.1) / 2)


@pytest.mark.parametrize(
    ("allowance", "level"),
    [(0.5, ("fine", 1)), (0.3, ("fast", 1)), (0.11, ("fast", 0.5)), (0.01, ("fast", 0))],
)
def test_the_ladder_is_best_model_then_fewer_frames_then_none(allowance, level):
    governor = Governor()
    assert changes(governor, lambda _: allowance, 1) == [(0, level)]
    assert sum(governor.admit() for _ in range(20)) == 20 * level[1]


def test_a_thinned_stream_that_is_crowded_out_takes_the_next_turn():
    governor = Governor()
    changes(governor, lambda _: 0.11, 1)
    assert [governor.admit() for _ in range(2)] == [False, True]
    governor.refund()
    assert [governor.admit() for _ in range(3)] == [True, False, True]


def test_it_steps_down_at_once_and_up_one_level_at_a_time():
    found = changes(Governor(), lambda now: 0.11 if 1 <= now < 2 else 0.9, 20)
    assert [level for _, level in found] == [
        ("fine", 1),
        ("fast", 0.5),
        ("fast", 0.75),
        ("fast", 1),
        ("fine", 1),
    ]
    assert found[1][0] == 1
    assert all(later - at >= 2 for (at, _), (later, _) in pairwise(found[1:]))


def test_a_step_up_that_never_holds_is_tried_ever_more_rarely():
    governor = Governor()
    found = changes(governor, lambda _: 0.3 if governor.level == ("fine", 1) else 0.9, 200)
    tries = [at for at, level in found if level == ("fine", 1)]
    assert [round(b - a) for a, b in pairwise(tries)][:7] == [2, 4, 8, 16, 32, 32, 32]


def test_overload_thins_the_greedy_streams_and_spares_the_modest_one():
    balancer = Balancer()
    balancer.measured(WarmUp("fast", USUAL_LAYOUT), 0.02)
    for rate in (5, 30, 60):
        demand = Demand(["fast"], USUAL_LAYOUT)
        balancer.demands.append(demand)
        for tick in range(2 * rate):
            demand.rate.count(tick / rate)
    balancer.rebalance(1.99)
    assert [demand.governor.level.share for demand in balancer.demands] == [1, 0.5, 0.25]
    assert balancer.load <= CAPACITY


def test_when_an_even_share_would_serve_nobody_the_oldest_streams_keep_their_frames():
    balancer = Balancer()
    balancer.measured(WarmUp("fast", USUAL_LAYOUT), 0.02)
    balancer.demands = [Demand(["fast"], USUAL_LAYOUT) for _ in range(20)]
    served = []
    for tick in range(20 * 20):
        for demand in balancer.demands:
            demand.rate.count(tick / 20)
        balancer.rebalance(tick / 20)
        served.append([bool(demand.load) for demand in balancer.demands])
    assert 0.8 * CAPACITY < balancer.load <= CAPACITY
    assert served[-1] == sorted(served[-1], reverse=True)
    assert all(row == served[-1] for row in served[100:])
