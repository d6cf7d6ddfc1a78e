"""The worker is slower than planned."""

import pytest

from confvfi.timeline import Reason
from tests.scenarios.simulation import simulate, steady


def test_a_stalled_worker_costs_fills_but_never_holds_up_a_real_frame():
    call = simulate(steady(10, 12), cost=lambda ms: 900 if 3000 < ms < 3100 else 10)
    assert call.unfilled()[Reason.LATE] >= 10
    assert max(call.waits(after=2000)) < 80
    assert not call.unfilled(after=5000)


def test_the_delay_makes_room_for_a_slower_model():
    call = simulate(steady(10, 10), cost=lambda ms: 45)
    assert not call.unfilled(after=2000)
    assert call.waits()[-1] == pytest.approx(67 + 45 + 12 - 7, abs=2)


def test_filling_resumes_after_a_spell_in_which_nothing_fitted_the_budget():
    call = simulate(steady(10, 15), cost=lambda ms: 200 if ms < 3000 else 10)
    assert call.unfilled()[Reason.OVER_BUDGET]
    assert call.fps(10_000, 14_000) == pytest.approx(30, abs=0.3)
