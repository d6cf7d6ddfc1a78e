"""The worker is slower than planned."""

import random

import pytest

from confvfi.timeline import Reason
from tests.scenarios.simulation import frozen, simulate, stalled, steady


def test_a_stalled_worker_costs_fills_but_never_holds_up_a_real_frame():
    call = simulate(steady(10, 12), cost=lambda ms: 900 if 3000 < ms < 3100 else 10)
    assert call.unfilled()[Reason.LATE] >= 10
    assert max(call.waits(after=2000)) < 105
    assert not call.unfilled(after=5000)


def test_the_delay_makes_room_for_a_slower_model():
    call = simulate(steady(10, 10), cost=lambda ms: 45)
    assert not call.unfilled(after=2000)
    assert call.waits()[-1] == pytest.approx(67 + 45 + 12 - 7, abs=2)


def test_the_delay_also_makes_room_for_pictures_that_queue_now_and_then():
    rng = random.Random(0)
    call = simulate(steady(15, 30), cost=lambda ms: 35 if rng.random() < 0.15 else 6)
    assert call.unfilled(after=3000).total() <= 2
    assert call.delay_at(20_000) < 60


def test_filling_resumes_after_a_spell_in_which_nothing_fitted_the_budget():
    call = simulate(steady(10, 15), cost=lambda ms: 200 if ms < 3000 else 10)
    assert call.unfilled()[Reason.OVER_BUDGET]
    assert call.fps(10_000, 14_000) == pytest.approx(30, abs=0.3)


def test_a_model_that_makes_nothing_in_time_is_rested_for_longer_each_time():
    call = simulate(steady(10, 70), cost=lambda ms: 400)
    assert call.unfilled()[Reason.SLOW_MODEL] > 0.8 * call.unfilled().total()
    spells = zip(call.switches[::2], call.switches[1::2], strict=True)
    assert [round(start / 1000) for start, _ in spells] == [0, 11, 28, 63]


@pytest.mark.parametrize("budget_ms", [0, 150])
@pytest.mark.parametrize("cost_ms", [25, 45, 90, 300])
def test_however_slow_the_model_filling_freezes_no_more_than_forwarding(cost_ms, budget_ms):
    rng = random.Random(2)
    frames = [frame for frame in steady(30, 20) if rng.random() > 0.2]
    for _ in range(30):
        frames = stalled(frames, rng.uniform(0, 19_000), rng.uniform(40, 160))
    call = simulate(frames, budget_ms=budget_ms, cost=lambda ms: cost_ms * rng.uniform(0.5, 1.5))
    assert call.frozen(120) <= frozen([frame.arrives for frame in frames], 120)
