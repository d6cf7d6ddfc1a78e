"""Three people in Chromium, on a server with tokens."""

import re
import socket

import pytest
from playwright.sync_api import expect

from tests.demo.conftest import ADMIN
from tests.demo.people import fps_between
from tests.e2e.conftest import serving

pytestmark = pytest.mark.needs("chromium")

SETTINGS = {"CONFVFI_ADMIN_TOKEN": ADMIN, "CONFVFI_MAX_ROOM_SIZE": "3"}
SETTINGS["CONFVFI_PEER_TIMEOUT_S"] = "60"  # a starved browser can be silent for many seconds
MARKUP = "<img src=x>Cy"


@pytest.mark.timeout(400)
def test_a_call_from_invitation_to_restart(visit):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = ["--port", str(free.getsockname()[1]), "--budget-ms", "400"]
    with serving(*options, env=SETTINGS) as server:
        ann = visit(f"{server.url}#token={ADMIN}").prepare().join("Ann")
        link = ann.invitation()
        assert re.fullmatch(rf"{server.url}r/[a-z-]+#token=[\w.-]+", link)
        assert ADMIN not in link + ann.page.url
        bo, cy = visit(link).prepare().join("Bo"), visit(link).prepare().join(MARKUP)
        everyone = {"Ann": ann, "Bo": bo, MARKUP: cy}
        for listener, person in everyone.items():
            for speaker in everyone.keys() - {listener}:
                person.sees(speaker)
        for person, speaker in ((ann, "Bo"), (bo, MARKUP), (cy, "Ann")):
            person.comes_to_hear(speaker)
        expect(ann.page.locator("#stage img")).to_have_count(0)

        _latecomers_are_told_why(visit, link)
        cy.press("Leave")
        expect(ann.tiles).to_have_count(2)
        expect(cy.page.get_by_role("button", name="Join")).to_be_focused()
        cy.page.close()
        _controls_change_what_the_other_receives(ann, bo)
        _a_silent_link_is_shown_to_both(ann, bo)

    expect(ann.page.locator("#connection")).to_contain_text("The server does not answer")
    with serving(*options, env=SETTINGS):
        bo.sees("Ann")
        ann.comes_to_hear("Bo")  # whose new stream has never had a picture
        expect(bo.tile("Ann").get_by_label("Muted")).to_be_visible()
        expect(ann.page.locator("#connection")).to_be_empty()
        expect(bo.page.locator("#whose")).to_contain_text("Ann")  # who is still being compared
        expect(bo.page.locator("#verdict")).to_contain_text("smoothing is switched off")


def _latecomers_are_told_why(visit, link):
    late = visit(link)
    expect(late.page.locator("#waiting")).to_have_text(re.compile("Ann.*, .* and .* are in the"))
    expect(late.join().alert).to_have_text("This room is full: it holds 3 people.")
    late.page.evaluate("location.hash = ''")
    expect(late.alert).to_contain_text("needs a valid invitation")
    late.page.close()


def _controls_change_what_the_other_receives(ann, bo):
    ann.page.get_by_label("7.5").check()
    bo.press("Compare Ann")
    ann.press("Mute")
    expect(bo.shown_fps("Ann", "original")).to_have_text(fps_between(4, 9))
    expect(bo.shown_fps("Ann")).to_have_text(fps_between(13, 40))
    ann.page.get_by_label("Smooth my video").uncheck()
    bo.comes_to_hear("Ann", sound=False)
    expect(bo.shown_fps("Ann")).to_have_text(fps_between(4, 9))

    ann.page.get_by_label("Latency budget").fill("90")
    expect(bo.page.locator("#delay")).to_contain_text("of 90 ms")
    bo.press("Camera off")
    expect(ann.tile("Bo").locator(".cover")).to_be_visible()
    bo.press("Share screen")
    expect(ann.tile("Bo").locator(".cover")).to_be_hidden()
    ann.page.wait_for_function(
        "() => document.querySelector('.sharing .smooth video').videoWidth > 320"
    )
    assert ann.tile("Bo").bounding_box()["width"] > 660  # of 900
    ann.page.bring_to_front()
    ann.press("Full screen: Bo")
    expect(ann.page.locator(":fullscreen")).to_contain_text("Bo")
    ann.press("Full screen: Bo")
    bo.press("Share screen")
    expect(ann.tile("Bo").locator(".cover")).to_be_visible()
    expect(ann.page.locator("#panel")).to_be_visible()


def _a_silent_link_is_shown_to_both(ann, bo):
    stats = "RTCPeerConnection.prototype.getStats"
    ann.page.evaluate(f"() => {{ window.stats = {stats}; {stats} = async () => new Map(); }}")
    expect(ann.page.locator("#connection")).to_contain_text("not getting through")
    expect(bo.tile("Ann").get_by_text("Connection lost")).to_be_visible()
    ann.page.evaluate(f"() => {{ {stats} = window.stats; }}")
    expect(ann.page.locator("#connection")).to_be_empty()
