"""Files go onto an exact constant-rate grid."""

import random

import pytest

from confvfi.timeline import Fill, Hold, Real, Reason, RecordedTimeline


def plan(times_ms, fps=30, last_ms=33, **options):
    """Frames are named by their position. Times are rounded as Matroska rounds them."""
    timeline = RecordedTimeline(fps, **options)
    slots = [s for n, ms in enumerate(times_ms) for s in timeline.push(n, 90 * round(ms))]
    return slots + timeline.finish(90 * last_ms)


def at_30_fps(indices):
    return [1000 * index / 30 for index in indices]


def of(kind, slots):
    return [slot for slot in slots if isinstance(slot, kind)]


def test_missing_frames_get_back_exactly_their_slots():
    kept = [0, 2, 3, 8, 9, 12]
    slots = plan([5000 + ms for ms in at_30_fps(kept)])
    assert [real.index for real in of(Real, slots)] == kept
    assert [fill.t for fill in of(Fill, slots)] == pytest.approx(
        [1 / 2, 1 / 5, 2 / 5, 3 / 5, 4 / 5, 1 / 3, 2 / 3]
    )


@pytest.mark.parametrize("rate", [12, 23.976, 25, 29.97])
def test_slower_input_keeps_every_frame_near_its_time_and_never_drifts(rate):
    times = [1000 * index / rate for index in range(3000)]
    reals = of(Real, plan(times))
    assert [real.frame for real in reals] == list(range(3000))
    assert max(abs(real.time / 90 - times[real.frame]) for real in reals) < 26


def test_jitter_around_a_slots_edge_neither_drops_nor_inserts():
    rng = random.Random(0)
    times = [0, 41] + [ms + 15 + rng.uniform(-4, 4) for ms in at_30_fps(range(2, 300))]
    slots = plan(times, last_ms=10)
    assert len(of(Real, slots)) == len(slots) == 300


def test_faster_input_is_thinned_evenly():
    slots = plan([1000 * index / 60 for index in range(60)], last_ms=16)
    assert [slot.frame for slot in slots] == list(range(0, 60, 2))


def test_a_duplicate_or_small_step_back_does_not_shift_what_follows():
    slots = plan(at_30_fps([0, 1, 1, 2, 0, 3]))
    assert [(slot.index, slot.frame) for slot in slots] == [(0, 0), (1, 1), (2, 3), (3, 5)]


def test_a_restarted_clock_carries_on():
    assert [real.index for real in plan(at_30_fps([100, 101, 0, 1]))] == [0, 1, 2, 3]


def test_the_last_frame_keeps_its_length():
    last = plan([0, 100], last_ms=100)[-1]
    assert (last.index, last.count, last.reason) == (4, 2, Reason.END)


def test_with_no_budget_only_the_past_is_used():
    slots = plan(at_30_fps([0, 3, 6, 9]), budget_ms=0, predict_ms=200)
    assert [hold.reason for hold in of(Hold, slots)] == [Reason.OVER_BUDGET] * 2
    assert [(f.index, f.after, round(f.t, 2)) for f in of(Fill, slots)] == [
        (4, 1, 1.33),
        (5, 1, 1.67),
        (7, 2, 1.33),
        (8, 2, 1.67),
    ]


def test_a_budget_decides_which_slots_can_wait_for_the_next_frame():
    slots = plan(at_30_fps([0, 3, 6]), budget_ms=40, predict_ms=200)
    assert [fill.predicted for fill in of(Fill, slots)[-2:]] == [True, False]
