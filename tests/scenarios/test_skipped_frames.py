"""A full-rate sender skips frames, or falls silent."""

from confvfi.timeline import Fill, Gap, Reason
from tests.scenarios.simulation import simulate, steady


def test_recurring_bursts_are_filled_once_they_have_been_seen():
    frames = steady(30, 20)
    call = simulate([f for n, f in enumerate(frames) if n % 15 < 14 - n // 15 % 3])
    assert not call.unfilled(after=4000)
    assert not call.predicted(after=4000)
    assert max(call.pauses(after=4000)) < 45


def test_one_gap_in_a_healthy_call_is_predicted_and_costs_no_delay():
    frames = steady(30, 10)
    call = simulate(frames[:150] + frames[154:])
    assert call.gaps == {Gap.SKIPPED: 1}
    assert len(call.predicted()) >= 2
    assert max(delay for _, delay in call.delays) == 0


def test_a_long_hole_is_held_and_nothing_morphs_across_it():
    call = simulate(steady(10, 2) + steady(10, 2, start=4))
    assert call.unfilled(after=1000) == {Reason.LONG_HOLE: 56}  # after six predicted
    assert all(fill.after.captured - fill.before.captured < 101 for fill in call.slots(Fill))


def test_a_stall_is_predicted_briefly_and_then_held():
    frames = steady(10, 2)
    call = simulate(frames + steady(10, 1, start=4))
    predicted = [fill for fill in call.slots(Fill, 1900, 3000) if fill.predicted]
    assert [round(fill.t, 2) for fill in predicted] == [1.33, 1.67, 2, 2.33, 2.67, 3]
    assert {fill.after for fill in predicted} == {frames[-1]}
