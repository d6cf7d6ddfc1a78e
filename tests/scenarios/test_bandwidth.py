"""A viewer's link narrows and widens."""

import itertools

import pytest

from confvfi_server.stream.egress.bitrate import BitrateController
from confvfi_server.stream.egress.protection import Protection
from confvfi_server.stream.egress.reception import Reception, Receptions


def watch(seconds, capacity=lambda time: 1e7, estimate=None, limit=None, log=None):
    """The cap at each second, for 1 Mb/s to a receiver that estimates as browsers do.

    `log` gets each frame's time, its padding, and the seconds of the link's queue.
    """
    allowance, caps, queue = BitrateController(), [], 0
    allowance.limit = limit
    for frame in range(30 * seconds):
        time, rate = frame / 30, allowance.cap or 1_000_000
        allowance.note_sent(rate // 240, 3000 * frame)
        rate += 240 * (padding := allowance.take_padding())
        queue = min(max(0, queue + (rate / capacity(time) - 1) / 30), 0.3)
        if log is not None:
            log.append((time, padding, queue))
        if frame % 10 == 0:
            usual = 0.85 * capacity(time) if queue > 0.02 else 1.5 * rate
            allowance.note_estimate(round(estimate(time) if estimate else usual), 3000 * frame)
        if frame % 30 == 0:
            loss = max(0, 1 - capacity(time) / rate) if queue == 0.3 else 0
            allowance.note_reception(Reception(loss, round(4500 + 90_000 * queue)), 3000 * frame)
            caps.append(allowance.cap)
    return caps


def test_the_rate_falls_within_seconds_and_returns_when_there_is_room():
    caps = watch(50, lambda time: 400_000 if 5 < time < 10 else 1e7)
    assert caps[5] is None
    assert 200_000 < caps[7] < 400_000
    assert caps[-1] is None


@pytest.mark.parametrize("capacity", [150_000, 300_000, 400_000, 700_000])
def test_probes_that_fail_lose_nothing_and_come_ever_more_rarely(capacity):
    caps = watch(200, lambda time: capacity, log=(log := []))
    assert all(later >= earlier for earlier, later in itertools.pairwise(caps[5:]))
    assert 0.6 * capacity < caps[-1] < capacity
    assert max(queue for time, _, queue in log if time > 8) < 0.12
    tries = [b[0] for a, b in itertools.pairwise(log) if b[1] and not a[1]]
    pauses = [later - earlier for earlier, later in itertools.pairwise(tries)]
    assert pauses[0] < pauses[1] < pauses[2]


def test_a_jittery_round_trip_does_not_keep_the_rate_down():
    allowance = BitrateController()
    for frame in range(1800):
        allowance.limit = 300_000 if frame < 90 else None
        allowance.note_sent((allowance.cap or 1_000_000) // 240, 3000 * frame)
        if frame % 30 == 0:
            round_trip = (50, 170, 150, 200)[frame // 30 % 4]
            allowance.note_reception(Reception(0, 90 * round_trip), 3000 * frame)
    assert allowance.cap is None


def test_random_loss_is_protected_against_and_a_full_link_is_not():
    def after(*reports):
        protection = Protection()
        for second, (loss, ms) in enumerate([(0, 50), *reports]):
            protection.note_reception(Reception(loss, 90 * ms), 90_000 * second)
        return protection.copies, protection.playout_delay / 90

    assert after((0.05, 50)) == after(*[(0.2, 350)] * 3) == (0, 0)
    assert after((0.1, 120), (0.2, 350), (0.2, 90), (0.1, 50), (0, 50)) == (0, 0)
    assert after((0.05, 50), (0.04, 60)) == (1, 150)
    assert after(*[(0.15, 50)] * 3) == (2, 150)
    assert after(*[(0.05, 50)] * 3, *[(0, 50)] * 16) == (0, 0)


def test_an_estimate_that_is_still_climbing_or_dips_once_changes_nothing():
    assert not any(watch(20, estimate=lambda time: 300_000 * 1.08**time))
    assert not any(watch(20, estimate=lambda time: 500_000 if time == 9 else 1_500_000))


def test_the_estimate_of_a_jittery_link_changes_nothing():
    assert not any(watch(20, estimate=lambda time: 850_000 - 50_000 * (time % 2)))


def test_a_fixed_estimate_and_a_limit_are_both_obeyed_for_good():
    for caps in (watch(90, estimate=lambda time: 128_000), watch(90, limit=128_000)):
        assert all(64_000 < cap <= 128_000 for cap in caps[3:])
    assert not any(watch(10, limit=2_000_000))


def test_a_browsers_flurry_of_reports_is_summed_up():
    receptions = Receptions()  # every other report covers two packets, and one of them is lost
    totals = [(10 * n - 8 * (n % 2) + 8, (n + 1) // 2, None, 9000 * n) for n in range(21)]
    found = [summary for report in totals if (summary := receptions.add(*report))]
    assert len(found) == 4
    assert all(0.03 < summary.loss < 0.08 for summary in found)


def test_an_encoder_that_overshoots_its_cap_is_capped_lower():
    allowance = BitrateController()
    for frame in range(300):
        allowance.note_sent(2 * (allowance.cap or 500_000) // 240, 3000 * frame)
        allowance.note_estimate(280_000, 3000 * frame)
    assert 2 * allowance.cap < 400_000


def test_heavy_loss_lowers_the_rate_and_outages_do_not():
    for shares, lowered in (([0, 0.3, 0, 0.3, 0.3, 0], False), ([0, 0, 0.3, 0.3, 0.3], True)):
        allowance = BitrateController()
        for second, share in enumerate(shares):
            allowance.note_sent(125_000, 90_000 * second)
            allowance.note_reception(Reception(share), 90_000 * second)
        assert (allowance.cap is not None) == lowered


def test_an_encoder_far_over_its_cap_is_brought_down_in_one_more_step():
    bitrate = BitrateController()
    for frame in range(5 * 30):
        bitrate.note_sent(5 * (bitrate.cap or 400_000) // 240, 3000 * frame)
        bitrate.note_estimate(300_000, 3000 * frame)
    assert 5 * bitrate.cap <= 300_000
