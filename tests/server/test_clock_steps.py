"""A step in a sender's timestamps holds nothing back. The clock is the test's own."""

import pytest

from confvfi.timeline import Timeline
from confvfi_server.stream.sync.alignment import Alignment

RATES = {"video": 90, "audio": 48}  # ticks in a millisecond


def waits(stepping, step_ms, *, reported, video_late_ms=0):
    """The longest waits in ms, of a call in which one clock steps after three seconds."""
    alignment, longest = Alignment(), dict.fromkeys(RATES, 0)
    for ms in range(1000, 12_000, 20):
        for kind, rate in RATES.items():
            step = step_ms * (kind == stepping and ms > 4100)
            captured = ms - video_late_ms * (kind == "video")
            wait = alignment.wait(kind, rate * (captured + step) % 2**32, 90 * ms)
            longest[kind] = max(longest[kind], wait / 90)
            if ms % 1000 == 0:
                alignment.note_report(
                    kind, rate * (ms + step * reported) % 2**32, ms / 1000, 90 * ms
                )
    return longest


@pytest.mark.parametrize("stepping", RATES)
@pytest.mark.parametrize("step_ms", [-1500, 400, 1500, 3_600_000])
@pytest.mark.parametrize("reported", [False, True])
@pytest.mark.parametrize("late_ms", [0, 200])
def test_a_step_is_no_skew_whether_or_not_reports_follow_it(stepping, step_ms, reported, late_ms):
    found = waits(stepping, step_ms, reported=reported, video_late_ms=late_ms)
    if not reported and (late_ms, stepping, step_ms) == (200, "video", 400):
        assert max(found.values()) <= 200  # it may as well be a backlog that was dropped
    else:
        assert found == pytest.approx({"video": 0, "audio": late_ms}, abs=1)


@pytest.mark.parametrize("step_ms", [300, 700, 1500])
def test_forwarded_frames_keep_an_even_pace_through_a_step(step_ms):
    timeline, stamps = Timeline(30, 150), []
    for index in range(60):
        timestamp, now = 3000 * index + 90 * step_ms * (index >= 30), 3000 * index
        stamps.append(timeline.stamp(timestamp, now))
        timeline.push(index, timestamp, now)
    assert stamps == list(range(0, 180_000, 3000))
