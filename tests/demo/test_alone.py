"""One person in Chromium."""

import re
import time

import httpx
import pytest
from playwright.sync_api import expect

from tests.demo.conftest import ADMIN
from tests.demo.people import PATIENCE_MS, fps_between

pytestmark = pytest.mark.needs("chromium")


def own_stream(url):
    headers = {"Authorization": f"Bearer {ADMIN}"}
    return httpx.get(f"{url}api/v1/streams", headers=headers, trust_env=False).json()[-1]


def test_alone_you_see_yourself_filled(visit, url):
    me = visit(f"{url}#token={ADMIN}").prepare("Animated scene").join()
    expect(me.shown_fps("you", "original")).to_have_text(fps_between(5, 11))
    expect(me.shown_fps("you")).to_have_text(fps_between(16, 40))
    expect(me.page.locator("#legend")).to_contain_text(re.compile(r"[1-9]\d* interpolated"))
    me.page.get_by_role("slider", name="Divider").fill("20")
    expect(me.tile("you").locator(".smooth")).to_have_css("clip-path", "inset(0px 0px 0px 20%)")
    expect(me.tile("you").locator(".smooth .variant")).to_have_text("Smoothed")
    me.page.get_by_label("Model").select_option("pmcrnet-nano")
    me.page.get_by_label("Latency budget").fill("390")
    expect(me.page.locator("#delay")).to_contain_text("of 390 ms")
    assert own_stream(url)["controls"]["model"] == "pmcrnet-nano"


def test_bursts_and_stalls_reach_the_relay_as_gaps_of_their_kind(visit, url):
    me = visit(f"{url}#token={ADMIN}").prepare().join()
    me.page.get_by_label("30").check()
    me.sees("you")
    for switch, gap in (("Bursts", "skipped"), ("stalls", "late")):
        before = own_stream(url)["gaps"][gap]
        me.page.get_by_label(switch).check()
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while own_stream(url)["gaps"][gap] == before and time.monotonic() < deadline:
            me.page.wait_for_timeout(200)
        assert own_stream(url)["gaps"][gap] > before, f"{switch} made no {gap} gap"
        me.page.get_by_label(switch).uncheck()
