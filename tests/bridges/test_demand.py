import random

import pytest

from confvfi_server.bridges.demand import Demand

SECOND = 90_000


class Sender:
    def __init__(self):
        self.demand, self.time = Demand(fps=30, budget_ms=150), 0
        self.changes = []  # the seconds at which the answer changed

    def send(self, seconds, fps, lateness=lambda time: 0):
        for _ in range(round(seconds * fps)):
            self.time += round(SECOND / fps)
            was, arrival = (
                self.demand.wanted,
                self.time + round(lateness(self.time / SECOND) * SECOND),
            )
            self.demand.note_frame((self.time - 5 * SECOND) % 2**32, arrival)
            if self.demand.wanted != was:
                self.changes.append(self.time / SECOND)
        return self


@pytest.mark.parametrize("fps", [24, 25, 30, 60])
def test_a_healthy_sender_with_jitter_needs_no_copy(fps):
    jitter = random.Random(1)
    assert not Sender().send(120, fps, lambda _: jitter.uniform(0, 0.03)).changes


@pytest.mark.parametrize("fps", [5, 10, 15, 20])
def test_a_low_rate_needs_a_copy_within_a_second(fps):
    [began] = Sender().send(10, 30).send(60, fps).changes
    assert 10 < began <= 11


def test_an_encoders_slow_start_is_not_trouble():
    assert not Sender().send(1, 15).send(30, 30).changes


def test_one_freeze_is_not_lasting_trouble_but_recurring_stalls_are():
    assert not Sender().send(5, 30).send(0.5, 2).send(30, 30).changes
    assert len(Sender().send(60, 30, lambda time: max(0, 0.3 - time % 1.5)).changes) == 1


def test_a_copy_ends_after_a_calm_that_grows_with_each_relapse():
    sender = Sender().send(3, 10).send(11, 30)
    assert sender.changes == [pytest.approx(1.2), pytest.approx(13)]
    for _ in range(20):
        sender.send(3, 10).send(25, 30)
    assert len(sender.changes) <= 6


def test_a_silent_source_loses_its_copy():
    sender = Sender().send(3, 10)
    sender.demand.advance(sender.time + 10 * SECOND)
    assert not sender.demand.wanted


def test_a_copy_that_did_not_help_is_tried_ever_less_often():
    sender = Sender().send(2, 10)
    for rest in (15, 30):
        sender.demand.decline(sender.time)
        assert not sender.send(rest - 1, 10).demand.wanted
        assert sender.send(2, 10).demand.wanted


def test_the_totals_say_for_how_long_and_at_what_cost():
    totals = Sender().send(20, 30).send(30, 10).demand.totals
    assert (totals.watched_s, totals.times_helped, totals.added_delay_ms) == (50, 1, 67)
    assert totals.helped_s == pytest.approx(29.4, abs=0.1)
    assert totals.new_frames == pytest.approx(20 * totals.helped_s, abs=3)
