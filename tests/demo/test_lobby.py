"""The lobby in Chromium: invitations and devices."""

import subprocess
import time

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from confvfi_server.control.tokens import Tokens, join
from tests.demo.conftest import ADMIN, FLAGS
from tests.demo.people import Person

pytestmark = pytest.mark.needs("chromium")

UNANSWERED_PROMPT = """window.prompts = 0;
navigator.mediaDevices.getUserMedia = () => new Promise(() => window.prompts++);"""


def test_an_expired_invitation_is_refused_before_the_camera_is_asked_for(visit, url):
    def invitation(life):
        return f"token={Tokens(SecretStr(ADMIN)).mint([join('r')], time.time() + life)}"

    me = visit(f"{url}r/r#{invitation(-1)}", UNANSWERED_PROMPT)
    expect(me.alert).to_have_text("This invitation has expired. Ask for a new link.")
    expect(me.page.get_by_role("button", name="Join")).to_be_disabled()
    assert me.page.evaluate("prompts") == 0

    me.page.evaluate(f"location.hash = '{invitation(600)}'")
    expect(me.alert).to_be_empty()
    me.page.locator("#source").select_option("Animated scene")  # while the prompt is still up
    expect(me.page.locator("#preview-note")).to_be_hidden()
    assert me.page.evaluate("prompts") == 1


def test_after_leaving_with_the_camera_off_the_lobby_tells_what_is_on(visit, url):
    me = visit(f"{url}#token={ADMIN}").prepare().join()
    me.press("Camera off")
    me.press("Leave")
    note = me.page.locator("#preview-note")
    expect(note).to_contain_text("Your camera and microphone are off.")
    me.page.get_by_label("Size").select_option("360p")
    expect(note).to_contain_text("Your camera is off. Your microphone is on.")
    me.press("Turn the camera on")
    expect(note).to_be_hidden()
    expect(me.join().page.locator("#hide")).to_have_attribute("aria-pressed", "false")


@pytest.mark.needs("ffmpeg")
def test_one_video_file_after_another_stands_in_for_a_camera(visit, url, tmp_path):
    me = visit(f"{url}#token={ADMIN}").prepare()

    def choose(name, size=None):
        (path := tmp_path / name).write_text("not a video")
        if size:
            source = ["-f", "lavfi", "-i", f"testsrc2=s={size}:r=25:d=1", "-deadline", "realtime"]
            subprocess.run(
                ["ffmpeg", "-v", "error", *source, "-c:v", "vp8", "-y", path], check=True
            )
        with me.page.expect_file_chooser() as chooser:
            me.page.locator("#source").focus()
            me.page.keyboard.press("End")
        chooser.value.set_files(path)

    choose("notes.mp4")
    expect(me.alert).to_contain_text("no video that it can play in notes.mp4")
    choose("upright.webm", "270x480")
    me.join().sees("you")
    choose("square.webm", "240x240")
    expect(me.page.locator("#source option:checked")).to_have_text("square.webm")
    video = me.tile("you").locator(".smooth video")
    is_square = "video => video.videoWidth && video.videoWidth === video.videoHeight"
    me.page.wait_for_function(is_square, arg=video.element_handle())
    shown, tile = video.bounding_box(), me.tile("you").bounding_box()
    assert [shown["width"], shown["height"]] == pytest.approx([tile["height"]] * 2, abs=1)


def test_a_refused_camera_is_explained(launch, url):
    flags = [flag for flag in FLAGS if "fake-ui" not in flag] + ["--deny-permission-prompts"]
    with launch(flags) as browser:
        me = Person(browser, f"{url}#token={ADMIN}")
        expect(me.alert).to_contain_text("The camera is blocked")
        expect(me.page.locator("#source")).to_have_value("scene")


def test_a_page_that_is_not_on_https_says_so(visit, url):
    me = visit(f"{url.replace('127.0.0.1', 'plain.test')}#token={ADMIN}")
    expect(me.alert).to_contain_text("not on HTTPS")
    expect(me.page.locator("#source")).to_have_value("scene")
