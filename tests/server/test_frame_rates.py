"""Harmonic frame rates and frozen time, at literal times."""

import pytest

from confvfi.timeline import TICKS_PER_MS
from confvfi_server.common.metrics import Metrics
from confvfi_server.stream.frame_rates import FrameRates


def play(taken_ms, given_ms, after_loss=False):
    metrics = Metrics()
    rates = FrameRates(metrics)
    for ms, is_input in sorted([(ms, True) for ms in taken_ms] + [(ms, False) for ms in given_ms]):
        if is_input:
            rates.note_input(ms * TICKS_PER_MS, after_loss=after_loss, export=True)
        else:
            rates.output.note(ms * TICKS_PER_MS)
    return rates, metrics.registry.get_sample_value


def test_a_low_rate_that_is_filled_shows_its_gain_in_the_status_and_the_metrics():
    rates, metric = play(range(0, 3001, 100), range(0, 3001, 25))
    for side, meter, fps in (("input", rates.input, 10), ("output", rates.output, 40)):
        assert meter.harmonic_fps(3000 * TICKS_PER_MS) == fps
        seconds = metric("confvfi_frame_time_seconds_total", {"side": side})
        squares = metric("confvfi_frame_time_squared_seconds_total", {"side": side})
        assert seconds / squares == pytest.approx(fps)
        assert meter.harmonic_fps(6000 * TICKS_PER_MS) is None


def test_a_freeze_weighs_as_much_as_it_lasts():
    rates, _ = play([*range(0, 501, 25), 1000], [])
    assert rates.input.total.mean_fps == 21
    assert rates.input.total.harmonic_fps == 3.8


@pytest.mark.parametrize(("after_loss", "frozen"), [(False, 0), (True, 4)])
def test_a_camera_switched_off_is_no_freeze_but_lost_video_is(after_loss, frozen):
    taken = [*range(0, 1001, 100), *range(5000, 6001, 100)]
    rates, _ = play(taken, [*taken, 2000], after_loss)  # a still picture is sent again
    assert rates.input.total.frozen_seconds == rates.output.total.frozen_seconds == frozen
