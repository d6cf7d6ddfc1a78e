"""The sender lowers its rate."""

import random

import pytest

from confvfi.timeline import Fill, Gap
from tests.scenarios.simulation import Frame, simulate, steady


@pytest.mark.parametrize(("fps", "least_delay"), [(15, 33.3), (10, 66.7), (7.5, 100)])
def test_it_comes_out_even_at_the_least_delay(fps, least_delay):
    call = simulate(steady(fps, 10))
    assert all(32 < pause < 35 for pause in call.pauses(after=3000))
    assert call.waits(after=5000)[-1] == pytest.approx(least_delay + 3, abs=1)
    assert all(at - slot.due / 90 < 7.1 for at, slot in call.released if at > 3000)
    assert not call.unfilled(after=1000)
    assert not call.predicted(after=1500)
    assert call.gaps.keys() == {Gap.LOW_RATE}


def test_a_fill_names_its_neighbours_and_the_frame_before_them():
    frames = steady(10, 1)
    first, second = simulate(frames).slots(Fill)[-2:]
    assert (first.before, first.after, first.earlier) == (frames[8], frames[9], (frames[7], -1))
    assert (first.t, second.t) == pytest.approx((1 / 3, 2 / 3))


def test_jitter_in_capture_and_arrival_costs_almost_no_frames():
    rng = random.Random(0)
    captured = [100 * index + rng.uniform(-8, 8) for index in range(1, 300)]
    call = simulate([Frame(time, time + 20 + rng.uniform(0, 25)) for time in captured])
    assert call.fps(2000, 29000) > 29.5
    assert max(call.waits()) < 120


def test_what_the_budget_cannot_wait_for_is_predicted_and_the_rest_interpolated():
    call = simulate(steady(5, 10))
    assert not call.unfilled(after=2000)
    assert len(call.predicted(4000, 9000)) == 25
    assert call.fps(4000, 9000) == pytest.approx(30, abs=0.3)
    assert max(call.waits()) <= 150


def test_the_delay_follows_the_rate_up_and_down_without_a_jump():
    call = simulate(steady(15, 5) + steady(10, 5, start=5) + steady(30, 10, start=10))
    delays = [call.delay_at(ms) for ms in (4900, 9900, 19000)]
    assert delays == pytest.approx([36, 70, 0], abs=1)
    assert call.fps(6000, 19000) == pytest.approx(30, abs=0.3)
    assert max(call.pauses(after=6000)) < 35


def test_a_healthy_stream_is_neither_filled_nor_delayed():
    call = simulate(steady(30, 5))
    assert not call.slots(Fill)
    assert max(call.waits()) < 0.1
