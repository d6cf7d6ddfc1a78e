"""The cost model, the governor and the balancer, in simulated time."""

from itertools import pairwise

import pytest

from confvfi.workers.decimator import Decimator
from confvfi.workers.protocol import ModelKey, StreamConfig
from confvfi.workers.service.balancer import Balancer, StreamDemand
from confvfi.workers.service.costs import Cost, Estimate, fair_allowance
from confvfi.workers.service.governor import Governor
from confvfi.workers.service.model_cache import USUAL_FORMAT

CAPACITY = 0.9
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
    assert fair_allowance([5.0], CAPACITY) == CAPACITY
    assert fair_allowance([0.1, 2.0, 9.0], CAPACITY) == pytest.approx((CAPACITY - 0.1) / 2)


@pytest.mark.parametrize(
    ("allowance", "level"),
    [(0.5, ("fine", 1)), (0.3, ("fast", 1)), (0.1, ("fast", 0.5)), (0, ("fast", 0))],
)
def test_the_ladder_is_best_model_then_fewer_frames_then_none(allowance, level):
    governor = Governor()
    assert changes(governor, lambda _: allowance, 1) == [(0, level)]
    decimator = Decimator()
    assert sum(decimator.admit(governor.level.share) for _ in range(20)) == 20 * level[1]


def test_a_thinned_stream_that_is_crowded_out_takes_the_next_turn():
    decimator = Decimator()
    assert [decimator.admit(0.5) for _ in range(2)] == [False, True]
    decimator.refund(0.5)
    assert [decimator.admit(0.5) for _ in range(3)] == [True, False, True]


def test_the_share_follows_at_once_and_a_better_model_waits():
    found = changes(Governor(), lambda now: 0.1 if 1 <= now < 2 else 0.9, 20)
    assert found[:3] == [(0, ("fine", 1)), (1, ("fast", 0.5)), (2, ("fast", 1))]
    assert found[3:] == [(pytest.approx(4, abs=0.11), ("fine", 1))]


def test_a_step_up_that_never_holds_is_tried_ever_more_rarely():
    governor = Governor()
    found = changes(governor, lambda _: 0.3 if governor.level == ("fine", 1) else 0.9, 200)
    tries = [at for at, level in found if level == ("fine", 1)]
    assert [round(b - a) for a, b in pairwise(tries)][:7] == [2, 4, 8, 16, 32, 32, 32]


def balance(streams, seconds=4, **costs):
    """`streams` are ladders and rates. Yields the balancer after each of its rounds."""
    warm = {ModelKey(model, USUAL_FORMAT): Cost(cost) for model, cost in costs.items()}
    balancer = Balancer(warm.get, CAPACITY)
    balancer.demands = [StreamDemand(StreamConfig(ladder, USUAL_FORMAT)) for ladder, _ in streams]
    for tick in range(60 * seconds):
        for demand, (_, rate) in zip(balancer.demands, streams, strict=True):
            if tick % (60 // rate) == 0:
                demand.rate.count(tick / 60)
        if tick % 6 == 5:
            balancer.rebalance((tick + 0.5) / 60)
            yield balancer


def levels(balancer):
    return [demand.governor.level for demand in balancer.demands]


def test_overload_thins_the_greedy_streams_and_spares_the_modest_one():
    *_, balancer = balance([(["fast"], rate) for rate in (5, 30, 60)], fast=0.02)
    assert [level.share for level in levels(balancer)] == pytest.approx([1, 2 / 3, 1 / 3])
    assert balancer.load == pytest.approx(CAPACITY)


def test_when_an_even_share_would_serve_nobody_the_oldest_streams_keep_their_frames():
    served = []
    for balancer in balance([(["fast"], 20)] * 20, 20, fast=0.02):
        served.append([bool(demand.load) for demand in balancer.demands])
    assert balancer.load == pytest.approx(CAPACITY)
    assert served[-1] == sorted(served[-1], reverse=True)
    assert all(row == served[-1] for row in served[50:])


def test_time_that_one_stream_cannot_use_is_handed_on():
    streams = [(["fine", "fast"], 20), (["slow"], 20)]
    *_, balancer = balance(streams, fine=0.03, fast=0.005, slow=0.035)
    assert levels(balancer) == [("fast", 1), ("slow", 1)]


def test_spare_time_buys_the_oldest_streams_a_better_model():
    *_, balancer = balance([(["fine", "fast"], 20)] * 4, 8, fine=0.015, fast=0.005)
    assert [level.model for level in levels(balancer)] == ["fine", "fine", "fast", "fast"]


@pytest.mark.parametrize("streams", [75, 225])
def test_a_crowd_that_starts_at_once_fills_the_worker_within_a_second(streams):
    *_, balancer = balance([(["fast"], 15)] * streams, 1, fast=1 / 1190)
    assert sum(15 * level.share for level in levels(balancer)) == pytest.approx(
        1190 * CAPACITY, rel=0.03
    )


def test_thinned_streams_do_not_all_skip_the_same_frame():
    decimators = [Decimator(number) for number in range(90)]
    for _ in range(6):
        assert 27 <= sum(decimator.admit(1 / 3) for decimator in decimators) <= 33


def test_a_backlog_is_worked_off_by_admitting_less():
    *_, balancer = balance([(["fast"], 30)] * 3, fast=0.02)
    balancer.rebalance(4, backlog=0.04)
    assert balancer.load == pytest.approx(CAPACITY - 0.2)
