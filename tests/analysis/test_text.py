import cv2
import numpy as np
import pytest

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.analysis.text import Page
from confvfi.media.picture import Picture
from confvfi.timeline import Reason
from tests.footage import page, scene, video_frame


def text_changed(before, after, depth=8):
    frames = [Frame(video_frame(Picture(y, y, y, depth)), 0) for y in (before, after)]
    change = ChangeDetector(fill_text=False)(*frames)
    return change.reason is Reason.SCREEN or change.held is not None


def is_screen(plane):
    return Page(plane).is_screen


def slide(ground, ink, lines, first_word):
    plane = np.broadcast_to(np.linspace(*ground, 1280).astype(np.uint8), (720, 1280)).copy()
    for line in range(lines):
        words = "the quick brown fox jumps over a lazy dog"[5 * (first_word + line) :]
        cv2.putText(plane, words, (90, 110 + 90 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.4, ink, 3)
    return plane


def clock_and_wheel(step):
    """Like Chromium's fake camera."""
    plane = np.full((480, 640), 80, np.uint8)
    cv2.ellipse(plane, (320, 240), (120, 120), 0, 0, 18 * step, 170, -1)
    cv2.putText(plane, f"0:00:00:{50 * step} {step}", (100, 50), cv2.FONT_HERSHEY_SIMPLEX, 1, 170)
    return plane


@pytest.mark.parametrize(("ground", "ink"), [((235, 235), 16), ((225, 225), 140), ((40, 140), 235)])
def test_slides_are_screens_in_any_colours(ground, ink):
    first, second = (slide(ground, ink, 4, word) for word in (0, 1))
    assert is_screen(first)
    assert text_changed(first, second)


def test_a_new_title_is_a_text_change():
    assert text_changed(*(slide((235, 235), 16, 1, word) for word in (0, 1)))


def test_a_pointer_on_a_slide_is_not_smeared():
    first, second = (slide((235, 235), 16, 4, 0) for _ in range(2))
    first[600:620, 300:312] = second[610:630, 400:412] = 16
    assert text_changed(first, second)


def test_a_clock_does_not_make_a_screen():
    for step in range(1, 19):
        assert not is_screen(clock_and_wheel(step))
        assert not text_changed(clock_and_wheel(step), clock_and_wheel(step + 1))


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 2)])
def test_any_size_can_be_judged(shape):
    dark = np.zeros(shape, np.uint8)
    assert not is_screen(dark)
    assert not text_changed(dark, dark + 200)


def test_scrolling_text_is_a_text_change():
    assert text_changed(page(0).y, page(5).y)
    assert text_changed(*(page(n).y.astype(np.uint16) << 2 for n in (0, 5)), depth=10)


def test_a_camera_picture_is_not():
    assert not text_changed(scene(0).y, scene(3).y)


def test_a_camera_inset_on_a_still_page_is_not():
    first, second = page(0).y, page(0).y
    first[:96, :160], second[:96, :160] = scene(0).y, scene(3).y
    assert not text_changed(first, second)


def test_a_plain_shape_on_a_flat_ground_is_not():
    first = np.zeros((180, 320), np.uint8)
    first[60:100, 40:80] = 235
    assert not text_changed(first, np.roll(first, 12, axis=1))
