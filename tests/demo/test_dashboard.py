"""The operator's page in Chromium."""

import re
from dataclasses import asdict

import httpx
import pytest
from playwright.sync_api import expect

from confvfi_server.bridges.demand import Totals
from tests.demo.conftest import ADMIN

pytestmark = pytest.mark.needs("chromium")

LONG_NAME = "W" * 40


def test_the_operator_invites_watches_changes_and_removes_a_caller(visit, url):
    operator = visit(f"{url}dashboard")
    page = operator.page
    page.get_by_label("Admin token").fill("wrong")
    operator.press("Open")
    expect(operator.alert).to_contain_text("not valid")
    page.evaluate(f"location.hash = 'token={ADMIN}'")
    operator.press("Invite")
    assert page.url == f"{url}dashboard"
    page.get_by_label("Room", exact=True).fill("standup")
    operator.press("Make a link")
    expect(page.locator("#link")).to_have_value(re.compile(f"{url}r/standup#token=ey"))
    caller = visit(page.locator("#link").input_value()).prepare("Animated scene").join(LONG_NAME)
    operator.press("Close")

    row = page.locator("#streams").get_by_role("row").filter(has_text=LONG_NAME)
    expect(page.locator("#filling")).to_have_text("1 of 1")
    expect(page.locator("#harmonic")).to_have_text(re.compile(r"\d+ → \d+ fps"))
    expect(page.locator("#charts")).to_contain_text(re.compile(r"interpolated [1-9]"))
    for label, value in (("Target rate", "500"), ("Latency budget", "85")):
        row.get_by_label(label).fill(value)
        row.get_by_label(label).blur()
    expect(row.get_by_label("Target rate")).to_have_value("30")
    row.get_by_label("Model of").select_option(label="stdcnet (too slow here)")
    row.get_by_role("switch").uncheck()
    expect(caller.page.locator("#budget-value")).to_have_text("85 ms")
    expect(caller.page.get_by_label("Model")).to_have_value("stdcnet")
    expect(caller.page.get_by_label("Smooth my video")).not_to_be_checked()
    expect(caller.page.locator("#model-used")).to_have_text("none")
    expect(caller.tile("you")).to_contain_text("Not smoothed")
    expect(page.locator("#filling")).to_have_text("0 of 1")
    assert operator.fits(320)
    assert caller.fits(320)

    def shed(route):
        route.fulfill(json=[stream | {"shed": True} for stream in route.fetch().json()])

    page.route("**/streams", shed)
    expect(page.locator("#health")).to_contain_text("The CPU is short: 1 stream passed on")
    page.unroute_all(behavior="wait")

    page.on("dialog", lambda dialog: dialog.accept())
    page.route("**/streams/*", lambda route: route.fulfill(status=503, body="Lost"), times=1)
    operator.press(f"End {LONG_NAME}")
    expect(operator.alert).to_contain_text(LONG_NAME)
    operator.press("Dismiss")
    expect(operator.alert).to_be_empty()
    operator.press(f"End {LONG_NAME}")
    expect(caller.alert).to_have_text("The operator has removed you from this call.")
    expect(caller.alert).to_be_in_viewport()
    expect(page.locator("#summaries")).to_contain_text(LONG_NAME)
    caller.page.reload()
    expect(caller.join().alert).to_contain_text("removed you")
    expect(row).to_have_count(0)


def test_a_relay_in_trouble_does_not_look_normal(visit, url):
    bridge = {"kind": "whep-whip", "name": "keyless", "source": f"{url}whep/a"}
    headers = {"Authorization": f"Bearer {ADMIN}"}
    with httpx.Client(base_url=f"{url}api/v1", headers=headers, trust_env=False) as http:
        http.post("bridges", json=bridge | {"sink": f"{url}whip/b"}).raise_for_status()
        relay = http.get("relay").json() | {"draining": True}
        page = visit(f"{url}dashboard#token={ADMIN}").page
        expect(page.locator("#bridges")).to_contain_text(re.compile("keyless.*retrying.*401"))
        [measured] = http.get("bridges").json()
        http.delete("bridges/keyless")
    measured["config"]["mode"] = "measure_only"
    measured["copies"][0]["totals"] = asdict(Totals(watched_s=600, helped_s=45))
    page.route("**/bridges", lambda route: route.fulfill(json=[measured]))
    expect(page.locator("#bridges")).to_contain_text(
        re.compile("Would have helped for 45 s.*10 min")
    )

    relay["media_processes"] += [{"index": 1, "up": False, "streams": 0, "restarts": 1}]
    problem = {"cause": "ice_failed", "message": "Why", "stream": "a", "at": relay["time"]}
    page.route("**/relay", lambda route: route.fulfill(json=relay))
    page.route("**/workers", lambda route: route.fulfill(json=[]))
    page.route("**/problems?*", lambda route: route.fulfill(json=[problem]))
    expected = "is stopping.*not answering: 1.*No worker is ready.*had no picture"
    expect(page.locator("#health")).to_contain_text(re.compile(expected, re.DOTALL))
    expect(page.locator("#no-streams")).not_to_contain_text("Nobody")
    expect(page.locator("#problems")).to_contain_text("Could not connect")

    proxy = {"status": 502, "content_type": "text/html", "body": "<h1>Bad Gateway</h1>"}
    page.route("**/relay", lambda route: route.fulfill(**proxy))
    notice = "The server does not answer. A proxy replied 502. Trying again…"
    expect(page.locator("#connection")).to_have_text(notice)

    with page.expect_popup() as opened:
        page.get_by_role("link", name="API").click()
    expect(opened.value.get_by_text("Change Stream")).to_be_visible()
