"""Packets are lost and sent again, so frames come late and all at once."""

import itertools
import random
from dataclasses import replace

import pytest

from confvfi.timeline import Fill, Gap, Hold, Real, Reason
from tests.scenarios.simulation import frozen, simulate, stalled, steady


def instant(slot):
    """The ms on the sender's clock that a picture shows; the end of the way, for an eased one."""
    if isinstance(slot, Real):
        return slot.frame.captured
    if slot.before == "made":
        return slot.after.captured
    return slot.before.captured + slot.t * (slot.after.captured - slot.before.captured)


@pytest.mark.parametrize("budget_ms", [0, 150])
@pytest.mark.parametrize("stall_ms", [100, 200, 300, 450])
def test_motion_is_carried_on_and_never_goes_back(stall_ms, budget_ms):
    frames = stalled(steady(30, 6), 3000, stall_ms)
    call = simulate(frames, budget_ms=budget_ms)
    assert call.gaps == {Gap.LATE: 1}
    assert call.predicted()
    assert all(instant(fill) <= 2967 + 201 for fill in call.predicted())
    shown = [instant(slot) for slot in call.slots((Real, Fill))]
    assert all(later > earlier - 1 for earlier, later in itertools.pairwise(shown))
    # The first stall of a healthy call has to be noticed, and predictions reach only so far.
    assert call.frozen() <= 110 + max(0, stall_ms - 170)
    assert max(call.waits(after=4000)) < 0.1


@pytest.mark.parametrize("cost_ms", [5, 25])
def test_the_first_prediction_is_ready_as_soon_as_the_stall_is_certain(cost_ms):
    call = simulate(stalled(steady(30, 6), 3000, 200), cost=lambda ms: cost_ms)
    shown = [at for at, slot in call.released if not isinstance(slot, Hold)]
    assert max(later - earlier for earlier, later in itertools.pairwise(shown)) < 89


def test_the_way_back_is_eased_and_catches_up_at_twice_the_speed():
    call = simulate(stalled(steady(30, 6), 3000, 400))
    eased, *rest = call.slots((Real, Fill), 3400, 3600)
    assert (eased.before, eased.t) == ("made", 0.5)
    assert all(isinstance(slot, Real) for slot in rest)
    assert [(b.time - a.time) / 90 for a, b in itertools.pairwise(rest[:8])] == pytest.approx(
        [16.7] * 7, abs=0.1
    )


def test_recurring_lateness_is_absorbed_by_the_delay():
    rng, frames = random.Random(1), steady(30, 30)
    for at in range(1000, 30_000, 100):
        frames = stalled(frames, at, 85) if rng.random() < 0.4 else frames
    call = simulate(frames)
    assert {round(delay) for at, delay in call.delays if at > 5000} == {100}
    assert call.frozen() < 0.05 * frozen([frame.arrives for frame in frames])
    assert len(call.slots(Real)) > 0.98 * len(frames)


def repaired(frames, loss, seed):
    """Six packets a frame over a 50 ms round trip. A lost last one is missed a frame later."""
    rng, late, whole_at = random.Random(seed), [], 0
    for frame in frames:
        for noticed in (0, 2, 4, 6, 8, 33):
            wait = 0
            while rng.random() < loss:
                wait = wait + 63 if wait else noticed + 53
            whole_at = max(whole_at, frame.arrives + wait)
        late.append(replace(frame, arrives=whole_at))
    return late


@pytest.mark.parametrize("seed", range(3))
def test_under_packet_loss_the_senders_own_frames_flow_behind_a_steady_delay(seed):
    call = simulate(repaired(steady(30, 60), 0.05, seed))
    delays = [round(delay) for at, delay in call.delays if at > 10_000]
    assert delays.count(100) > 0.85 * len(delays)
    spells = zip(call.switches[::2], [*call.switches[1::2], 60_000], strict=False)
    assert sum(end - start for start, end in spells) < 15_000
    assert not call.frozen(longer_than=120)


@pytest.mark.parametrize("budget_ms", [0, 150])
def test_real_frames_return_at_once_when_the_path_gets_slower_for_good(budget_ms):
    frames = steady(30, 3) + [replace(f, arrives=f.arrives + 180) for f in steady(30, 9, start=3)]
    call = simulate(frames, budget_ms=budget_ms)
    assert not call.predicted(after=3600)
    assert max(call.pauses(after=3600)) < 60


def test_no_real_frame_is_given_up_for_predictions_that_were_never_made():
    frames = stalled(steady(30, 6), 3000, 200)
    call = simulate(frames, cost=lambda ms: None)
    assert [slot.frame for slot in call.slots(Real)] == frames


def test_nothing_morphs_across_frames_that_were_lost_for_good():
    before, (key, *after) = steady(10, 3), steady(10, 2, start=3.4)
    call = simulate([*before, replace(key, discontinuity=Reason.LOST), *after])
    assert call.gaps[Gap.LOST] == 1
    assert call.unfilled(after=1000).keys() == {Reason.LOST}
    assert not [fill for fill in call.slots(Fill) if fill.after is key]


def test_a_muted_camera_ends_on_its_last_real_frame():
    frames = steady(30, 3)
    call = simulate(frames, linger=True)
    assert call.predicted()
    assert [slot for _, slot in call.released if not isinstance(slot, Hold)][-1].frame is frames[-1]


@pytest.mark.parametrize(("stall_ms", "fills"), [(170, False), (230, True)])
def test_behind_a_delay_only_a_long_overrun_is_worth_a_second_encode(stall_ms, fills):
    frames = steady(30, 20)
    for at in range(1000, 20_000, 400):
        frames = stalled(frames, at, stall_ms if at == 15_000 else 85)
    call = simulate(frames)
    assert any(at > 14_000 for at in call.switches) == fills
    assert not call.frozen(longer_than=120)
