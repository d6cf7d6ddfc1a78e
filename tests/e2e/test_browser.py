"""What a viewer in Chromium really sees and hears."""

import re
import statistics
from pathlib import Path

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.needs("chromium")


def run(page, function, **options):
    page.add_script_tag(path=Path(__file__).with_name("call.js"), type="module")
    page.wait_for_function(f"() => window.{function}")
    return page.evaluate(f"options => {function}(options)", options)


@pytest.mark.parametrize("codec", ["VP8", "H264"])
def test_inserted_frames_lie_between_their_neighbours(page, codec):
    frames = run(page, "watchTile", fps=10, codec=codec, count=90)
    # Real frames show the tile at whole places, 8 pixels apart, and so would repeats of them.
    inserted = [n for n in range(1, 89) if 0.2 < frames[n]["place"] % 1 < 0.8]
    assert len(inserted) >= 30
    between = [
        (frames[n]["place"] - frames[n - 1]["place"])
        * (frames[n + 1]["place"] - frames[n]["place"])
        > 0.02
        for n in inserted
    ]
    assert statistics.mean(between) > 0.9
    # A cross-fade would leave a half-bright band of 8 pixels at each edge.
    assert statistics.median(frames[n]["smeared"] for n in inserted) < 7


def test_a_flash_and_a_beep_stay_together(page):
    # At 5 fps the picture waits about 200 ms, and would be that late beside sound that did not.
    # The page's own audio path makes the beep late, by more on a busy machine.
    lags = run(page, "measureSync", fps=5, count=5, settle=2500)
    assert -200 < statistics.median(lags) < 60


@pytest.mark.parametrize("source", ["camera", "scene"])
def test_the_demo_shows_the_original_beside_a_smoother_copy(browser, relay, source):
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda sent: sent.url.startswith(relay.url) or problems.append(sent.url))
    page.goto(relay.url)
    page.get_by_label("Source").select_option(source)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#smooth .fps")).to_have_text(_between(16, 40), timeout=30_000)
    expect(page.locator("#original .fps")).to_have_text(_between(5, 12), timeout=30_000)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#smooth .fps")).to_be_empty()
    page.close()
    assert not problems


def _between(low, high):
    return re.compile(f"^({'|'.join(map(str, range(low, high + 1)))}) fps$")
