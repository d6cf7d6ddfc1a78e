"""From forwarding to filling and back."""

import itertools
import random

import pytest

from confvfi.timeline import Fill
from tests.scenarios.simulation import Frame, simulate, stalled, steady


def switches(call, before):
    return [at for at in call.switches if at < before]


@pytest.mark.parametrize("fps", [24, 25, 30, 60])
def test_jitter_and_a_rare_skipped_frame_leave_a_healthy_stream_alone(fps):
    rng = random.Random(0)
    times = [1000 * n / fps for n in range(20 * fps) if n % (3 * fps) != 40]
    call = simulate([Frame(time, time + 20 + rng.uniform(0, 12)) for time in times])
    assert not switches(call, 20_000)
    assert max(call.waits()) < 0.1


def test_a_full_rate_snapped_to_a_displays_clock_is_healthy():
    rng = random.Random(0)
    times = [1000 / 60 * (2 * n + rng.choice([0, 1])) for n in range(600)]
    assert not simulate([Frame(time, time + 20) for time in times]).switches


def test_lateness_that_the_delay_absorbs_leaves_the_senders_own_frames():
    frames = steady(30, 30)
    for at in range(1000, 30_000, 700):
        frames = stalled(frames, at, 95)
    call = simulate(frames)
    assert len(call.switches) == 2
    assert call.switches[-1] < 8000
    assert call.delay_at(20_000) > 50
    assert (
        max(b - a for a, b in itertools.pairwise(call.first_showings().values()) if a > 8000) < 60
    )


def test_a_choppy_spell_is_filled_and_time_never_jumps():
    call = simulate(steady(30, 3) + steady(10, 5, start=3) + steady(30, 12, start=8))
    began, ended = switches(call, 20_000)
    assert 3000 < began < 3200
    assert 12_000 < ended < 16_000
    assert all(16 < pause < 60 for pause in call.pauses(after=3300, before=20_000))


def test_each_relapse_makes_the_way_back_longer():
    frames = steady(30, 60)
    for at in (2000, 8000, 18_000):
        frames = stalled(frames, at, 300)
    times = switches(simulate(frames), 60_000)
    spells = [(end - start) / 1000 for start, end in zip(times[::2], times[1::2], strict=True)]
    assert spells == pytest.approx([4, 8, 16], abs=0.3)


def test_switched_off_it_stops_filling_at_once_and_gives_the_delay_back_gradually():
    call = simulate(steady(10, 8), change=lambda ms: {"enabled": ms <= 4000})
    assert not call.slots(Fill, after=4200)
    assert call.delay_at(4100) > 55
    assert call.switches[-1] < 4100  # the sender's own frames, still held back
    assert call.waits(after=4200)[0] > 55
    assert call.delay_at(7200) > 0 == call.delay_at(7800)


@pytest.mark.parametrize(("fps", "old", "new"), [(10, 150, 0), (10, 150, 40), (2, 1000, 0)])
def test_a_lowered_budget_holds_within_a_second_and_prediction_takes_over(fps, old, new):
    call = simulate(steady(fps, 10), change=lambda ms: {"budget_ms": new if ms > 4000 else old})
    assert call.delay_at(3400) > 1000 / fps - 40
    assert max(call.waits(after=5000)) <= new + 0.1
    assert call.predicted(after=5000)
    assert fps < 10 or call.frozen(70) == simulate(steady(fps, 3)).frozen(70)


@pytest.mark.parametrize("fps", [5, 10, 15])
def test_no_budget_gives_the_full_rate_from_past_frames_alone(fps):
    call = simulate(steady(fps, 10), budget_ms=0)
    assert call.fps(2000, 9000) == pytest.approx(30, abs=0.2)
    assert call.slots(Fill, after=2000) == call.predicted(after=2000)
    assert max(call.waits()) < 0.1
    assert all(32 < pause < 35 for pause in call.pauses(after=2000, before=9000))
