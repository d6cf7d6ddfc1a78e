"""A source delivers sound and picture with different delays, which its reports reveal."""

import pytest

from confvfi_server.stream.sync.alignment import Alignment


@pytest.mark.parametrize(
    ("picture_ms", "sound_ms", "waits"),
    [(300, 20, [0, 280]), (20, 220, [200, 0]), (30, 20, [0, 0]), (20, 60_000, [0, 0])],
)
def test_the_earlier_track_waits_for_the_other(picture_ms, sound_ms, waits):
    alignment = Alignment()
    tracks = ("video", 90, 2**32 - 5000, picture_ms), ("audio", 48, 777, sound_ms)
    for ms in range(100_000, 103_000, 20):
        found = []
        for kind, rate, origin, transit in tracks:
            timestamp = (origin + rate * (ms - transit)) % 2**32
            if ms % 1000 == 0:
                alignment.note_report(kind, timestamp, 4e9 + (ms - transit) / 1000, 90 * ms)
            found.append(alignment.wait(kind, timestamp, 90 * ms) / 90)
    assert found == pytest.approx(waits, abs=0.1)
