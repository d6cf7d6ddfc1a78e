"""What a viewer in Chromium really sees and hears."""

import statistics
from pathlib import Path
from urllib.parse import urljoin

import pytest

pytestmark = pytest.mark.needs("chromium")


def run(page, function, **options):
    page.goto(urljoin(page.url, "/healthz"))  # the demo would open a camera of its own
    page.add_script_tag(path=Path(__file__).with_name("call.js"), type="module")
    page.wait_for_function(f"() => window.{function}")
    return page.evaluate(f"options => {function}(options)", options)


@pytest.mark.parametrize("codec", ["VP8", "H264", "VP9", "AV1"])
def test_inserted_frames_lie_between_their_neighbours(page, codec):
    frames = run(page, "watchTile", fps=10, codec=codec, count=90)
    # Real frames show the tile at whole places, 12 pixels apart, and so would repeats of them.
    inserted = [n for n in range(1, 89) if 0.2 < frames[n]["place"] % 1 < 0.8]
    assert len(inserted) >= 30
    between = [
        (frames[n]["place"] - frames[n - 1]["place"])
        * (frames[n + 1]["place"] - frames[n]["place"])
        > 0.02
        for n in inserted
    ]
    assert statistics.mean(between) > 0.9
    # A cross-fade would leave a half-bright band of 12 pixels at each edge.
    assert statistics.median(frames[n]["smeared"] for n in inserted) < 10


def test_a_flash_and_a_beep_stay_together(page):
    # At 5 fps the picture waits about 200 ms, and would be that late beside sound that did not.
    # The page's own audio path makes the beep late, by more on a busy machine.
    [[lags]] = run(page, "measureSync", routes=["smooth"], phases=[{"fps": 5, "count": 7}])
    assert -200 < statistics.median(lags[2:]) < 60
