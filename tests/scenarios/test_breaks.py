"""Cuts, size changes and clocks that misbehave."""

from dataclasses import replace

import pytest

from confvfi.timeline import Fill, Real, Reason
from tests.scenarios.simulation import simulate, steady


@pytest.mark.parametrize("reason", [Reason.CUT, Reason.SIZE_CHANGE])
def test_no_fill_uses_frames_from_both_sides_of_a_break(reason):
    frames = steady(10, 2)
    frames[10] = replace(frames[10], discontinuity=reason)
    call = simulate(frames)
    assert call.unfilled(after=800) == {reason: 2}
    for fill in call.slots(Fill):
        used = [fill.before, fill.after, *(fill.earlier or ())[:1]]
        assert len({frames.index(frame) >= 10 for frame in used}) == 1


def test_a_timestamp_wrap_goes_unnoticed():
    wrapped = simulate(steady(10, 4), rtp_origin=2**32 - 100_000)
    assert wrapped.pauses() == simulate(steady(10, 4)).pauses()
    assert not wrapped.unfilled(after=800)


@pytest.mark.parametrize("jump_ms", [-100, -101, -60_000, 700, 1500, 3_600_000])
def test_a_jump_of_the_senders_clock_costs_one_gap(jump_ms):
    later = [replace(f, captured=f.captured + jump_ms) for f in steady(10, 3, start=3)]
    call = simulate(steady(10, 3) + later)
    assert call.unfilled(after=800) == {Reason.CLOCK_JUMP: 2}
    assert len(call.slots(Real)) == 60
    assert max(call.pauses(after=1000)) < 101
