"""One person in Chromium, and the operator who watches."""

import re
import subprocess
import time

import httpx
import pytest
from playwright.sync_api import expect

from tests.demo.conftest import FLAGS
from tests.demo.people import PATIENCE_MS, Person, fps_between
from tests.e2e.conftest import serving

pytestmark = pytest.mark.needs("chromium")

ADMIN = "an-admin-token-for-these-tests"


@pytest.fixture(scope="module")
def url():
    # The wide budget keeps frames coming on a busy machine.
    with serving("--budget-ms", "400", env={"CONFVFI_ADMIN_TOKEN": ADMIN}) as server:
        yield server.url


def own_stream(url):
    headers = {"Authorization": f"Bearer {ADMIN}"}
    return httpx.get(f"{url}api/v1/streams", headers=headers, trust_env=False).json()[-1]


def test_alone_you_see_yourself_filled_and_so_does_the_operator(visit, url):
    me = visit(f"{url}#token={ADMIN}").prepare("Animated scene").join()
    expect(me.shown_fps("you", "original")).to_have_text(fps_between(5, 11))
    expect(me.shown_fps("you")).to_have_text(fps_between(16, 40))
    expect(me.page.locator("#legend")).to_contain_text(re.compile(r"[1-9]\d* interpolated"))
    me.page.get_by_role("slider", name="Divider").fill("20")
    expect(me.tile("you").locator(".smooth")).to_have_css("clip-path", "inset(0px 0px 0px 20%)")
    me.page.get_by_label("Model").select_option("pmcrnet-nano")

    operator = visit(f"{url}dashboard")
    for token in ("wrong", ADMIN):
        operator.page.get_by_label("Admin token").fill(token)
        operator.press("Open")
        expect(operator.alert).to_have_text("" if token == ADMIN else re.compile("not valid"))
    stream = own_stream(url)
    assert stream["controls"]["model"] == "pmcrnet-nano"
    row = operator.page.get_by_role("row").filter(has_text=stream["name"])
    expect(row).to_contain_text("of 400 ms")
    expect(operator.page.locator("#workers")).to_contain_text("ready")
    expect(operator.page.locator("#charts")).to_contain_text(re.compile(r"interpolated [1-9]"))
    operator.page.on("dialog", lambda dialog: dialog.accept())
    operator.press(f"End {stream['name']}")
    expect(row).to_have_count(0)
    expect(operator.page.get_by_role("button", name="End")).to_be_visible()  # it came back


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


@pytest.mark.needs("ffmpeg")
def test_a_video_file_stands_in_for_a_camera(visit, url, tmp_path):
    clip, notes = tmp_path / "upright.webm", tmp_path / "notes.mp4"
    source = ["-f", "lavfi", "-i", "testsrc2=s=270x480:r=25:d=1", "-deadline", "realtime"]
    subprocess.run(["ffmpeg", "-v", "error", *source, "-c:v", "libvpx", clip], check=True)
    notes.write_text("not a video")
    me = visit(f"{url}#token={ADMIN}").prepare()

    def choose(path):
        with me.page.expect_file_chooser() as chooser:
            me.page.locator("#source").focus()
            me.page.keyboard.press("End")
        chooser.value.set_files(path)

    choose(notes)
    expect(me.alert).to_contain_text("no video that it can play in notes.mp4")
    choose(clip)
    me.join().sees("you")
    stream = own_stream(url)
    assert stream["width"] / stream["height"] == pytest.approx(9 / 16, abs=0.02)


def test_a_refused_camera_is_explained(launch, url):
    flags = [flag for flag in FLAGS if "fake-ui" not in flag] + ["--deny-permission-prompts"]
    with launch(flags) as browser:
        me = Person(browser, url)
        expect(me.alert).to_contain_text("The camera is blocked")
        expect(me.page.locator("#source")).to_have_value("scene")


def test_a_page_that_is_not_on_https_says_so(visit, url):
    me = visit(url.replace("127.0.0.1", "plain.test"))
    expect(me.alert).to_contain_text("not on HTTPS")
    expect(me.page.locator("#source")).to_have_value("scene")
