"""A viewer's link narrows and widens."""

import itertools

from confvfi_server.stream.egress.bitrate import BitrateController
from confvfi_server.stream.egress.reception import Reception, Receptions


def watch(seconds, capacity=lambda time: 1e7, estimate=None, limit=None):
    """The cap at each second, for 1 Mb/s to a receiver that estimates as browsers do."""
    allowance, caps = BitrateController(), []
    allowance.limit = limit
    for frame in range(30 * seconds):
        time, rate = frame / 30, allowance.cap or 1_000_000
        allowance.note_sent(rate // 240, 3000 * frame)
        if frame % 10 == 0:
            usual = 0.85 * capacity(time) if rate > capacity(time) else 1.5 * rate
            allowance.note_estimate(round(estimate(time) if estimate else usual), 3000 * frame)
        if frame % 30 == 0:
            loss = max(0, 1 - capacity(time) / rate)
            allowance.note_reception(Reception(loss, 90 * (350 if loss else 50)), 3000 * frame)
            caps.append(allowance.cap)
    return caps


def test_the_rate_falls_within_seconds_and_returns_when_there_is_room():
    caps = watch(60, lambda time: 400_000 if 5 < time < 10 else 1e7)
    assert caps[5] is None
    assert 200_000 < caps[7] < 400_000
    assert caps[-1] is None


def test_steps_up_that_fail_come_ever_more_rarely():
    caps = watch(200, lambda time: 400_000)
    tries = [n for n in range(5, 200) if caps[n] > caps[n - 1]]
    pauses = [later - earlier for earlier, later in itertools.pairwise(tries)]
    assert pauses[0] < pauses[1] < pauses[2]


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
