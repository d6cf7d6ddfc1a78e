"""The relay itself stops for a moment."""

import itertools
from dataclasses import replace

import pytest

from confvfi.timeline import Gap, Real
from confvfi.timeline.arrivals import Arrivals
from tests.scenarios.simulation import simulate, stalled, steady, ticks


@pytest.mark.parametrize("fps", [24, 30, 60])
@pytest.mark.parametrize("pause_ms", [40, 70, 200, 900])
@pytest.mark.parametrize("at", [2000, 2011, 2022])
def test_a_healthy_sender_is_not_blamed(fps, pause_ms, at):
    frames = steady(fps, 4)
    call = simulate(frames, pause=(at, at + pause_ms))
    assert not call.switches
    assert not call.gaps
    assert [slot.frame for slot in call.slots(Real)] == frames
    assert max(delay for _, delay in call.delays) == 0
    sent = call.first_showings().values()
    assert max(b - a for a, b in itertools.pairwise(sent)) <= pause_ms + 1000 / fps + 1


def test_nor_is_it_blamed_while_other_streams_backlogs_are_read():
    arrivals = Arrivals()
    arrivals.note_frame(0, 0)
    arrivals.expect(ticks(33))
    for woken in (240, 290, 340):
        arrivals.note_wake(arrivals.next_deadline, ticks(woken))
    assert arrivals.note_frame(ticks(33), ticks(345)) == ticks(33 + 20)


@pytest.mark.parametrize("turn_ms", [5, 15, 22, 30])
def test_nor_while_its_own_backlog_is_read_a_frame_at_a_turn(turn_ms):
    frames, read_at = [], 2200
    for frame in steady(30, 6):
        if frame.arrives >= 2000:
            read_at = max(frame.arrives, read_at + turn_ms)
        frames.append(replace(frame, arrives=read_at) if frame.arrives >= 2000 else frame)
    assert not simulate(frames, pause=(2000, 2200)).switches


def test_a_stall_that_outlasts_the_pause_is_still_helped():
    call = simulate(stalled(steady(30, 4), 2000, 300), pause=(1990, 2070))
    assert call.gaps == {Gap.LATE: 1}
    assert call.predicted(before=2200)


def test_a_filled_stream_carries_on_at_its_old_delay():
    call = simulate(steady(10, 8), pause=(4000, 4200))
    assert call.fps(4500, 7500) == pytest.approx(30, abs=0.4)
    assert call.delay_at(5000) == pytest.approx(call.delay_at(3900), abs=5)
