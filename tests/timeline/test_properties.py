"""What holds for any sender, network and worker."""

import itertools
import weakref

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from confvfi.timeline import Fill, Hold, Pacer, Reason, RecordedTimeline, Timeline
from confvfi.timeline.pacer import MAX_WAITING
from tests.scenarios.simulation import Frame, simulate

usual = st.sampled_from([16.7, 33.3, 40, 66.7, 100, 200])
clock_steps = usual | st.floats(0, 700) | st.floats(-1e7, 1e7)
breaks = st.sampled_from([None] * 6 + [Reason.CUT, Reason.SIZE_CHANGE])
rates = st.sampled_from([15, 24, 29.97, 30, 60])
examples = settings(
    deadline=None, max_examples=200, derandomize=True, database=None, phases=[Phase.generate]
)


@st.composite
def calls(draw):
    frames, captured, arrives = [], 0, 0
    for step, jitter, discontinuity in draw(
        st.lists(st.tuples(clock_steps, st.floats(-300, 300) | st.just(0), breaks), max_size=40)
    ):
        captured += step
        arrives += max(0, min(abs(step), 2000) + jitter)
        frames.append(Frame(captured, arrives, discontinuity))
    cost = draw(st.floats(0, 300))
    budget = draw(st.integers(0, 400))
    call = simulate(
        frames,
        fps=draw(rates),
        budget_ms=budget,
        cost=lambda ms: cost,
        rtp_origin=draw(st.integers(0, 2**32 - 1)),
    )
    return frames, budget, call


@examples
@given(calls())
def test_output_time_only_rises_and_no_slot_is_unaccounted_for(example):
    slots = [slot for _, slot in example[2].released]
    for earlier, later in itertools.pairwise(slots):
        assert later.time > earlier.time
        assert later.index == earlier.index + (earlier.count if isinstance(earlier, Hold) else 1)


@examples
@given(calls())
def test_real_frames_come_out_unaltered_in_order_and_within_the_budget(example):
    frames, budget, call = example
    assert all(-0.01 <= wait <= budget + 0.01 for wait in call.waits())
    shown = [slot.frame for slot in call.first_showings()]
    assert shown == [frame for frame in frames if frame in shown]
    assert shown == frames or call.predicted()  # only predictions stand in for real frames


@examples
@given(calls())
def test_fills_use_frames_of_one_scene_and_interpolate_between_consecutive_ones(example):
    frames, _, call = example
    for fill in call.slots(Fill):
        assert fill.after.discontinuity is None
        if fill.before == "made":
            continue
        first, last = frames.index(fill.before), frames.index(fill.after)
        assert 0 < fill.t <= 3
        assert last == first + 1 or (fill.predicted and last > first)
        if fill.earlier:
            first -= 1
            assert fill.earlier[0] is frames[first]
            assert fill.earlier[1] < 0
        assert not any(frame.discontinuity for frame in frames[first + 1 : last])


@examples
@given(st.lists(clock_steps, max_size=40), rates, st.none() | st.integers(0, 200))
def test_a_recording_gets_every_slot_of_its_grid_once(steps, fps, budget):
    timeline = RecordedTimeline(fps, budget, predict_ms=200)
    times = itertools.accumulate(round(90 * step) for step in steps)
    slots = [slot for frame, time in enumerate(times) for slot in timeline.push(frame, time)]
    index = 0
    for slot in slots + timeline.finish(3000):
        assert slot.index == index
        assert abs(slot.time - index * 90_000 / fps) <= 2
        assert not isinstance(slot, Fill) or 0 < slot.t <= (1 if budget is None else 3)
        index += slot.count if isinstance(slot, Hold) else 1


@settings(examples, max_examples=15)
@given(st.integers(-3000, 20_000), st.integers(0, 20_000))
def test_memory_is_bounded_even_in_a_flood_with_a_dead_worker(step, wait):
    timeline, pacer, alive = Timeline(30, 150), Pacer(), weakref.WeakSet()
    for index in range(700):
        frame = Frame(0, 0)
        alive.add(frame)
        for slot in timeline.push(frame, index * step % 2**32, index * wait):
            pacer.add(slot)
        pacer.release(index * wait)
        assert len(pacer) <= MAX_WAITING
        assert len(alive) <= len(pacer) + 9
