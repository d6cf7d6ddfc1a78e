"""Senders that repeat frames, and screen shares."""

from dataclasses import replace

import numpy as np
import pytest

from confvfi.evaluation.staging import with_caption
from confvfi.media.frames import Image
from confvfi.media.transmission import transmit
from confvfi.pipeline.controls import Screen
from confvfi.timeline import Reason
from confvfi_server.stream.driver import analyser_for
from tests.footage import page, scene, video_frame


def inspect(pictures, screen=Screen.AUTO):
    analyser = analyser_for(screen)
    images = (Image(picture, video_frame(picture)) for picture in pictures)
    return [analyser.inspect(image, 3000 * n, 3000 * n) for n, image in enumerate(images)]


def repeats(times):
    rng = np.random.default_rng(0)  # stands in for the sender's encoder
    pictures = (scene(time) for time in times)
    noisy = (replace(p, y=p.y + rng.integers(0, 3, p.y.shape, np.uint8)) for p in pictures)
    return [n for n, (repeat, _) in enumerate(inspect(noisy)) if repeat]


@pytest.mark.parametrize("copies", [2, 3, 6])
def test_a_sender_that_repeats_frames_becomes_a_low_rate_sender(copies):
    found = repeats([n // copies * copies for n in range(60)])
    assert [n for n in found if n > 30] == [n for n in range(31, 60) if n % copies]


@pytest.mark.parametrize("speed", [0, 0.02, 1])
def test_still_calm_and_moving_scenes_lose_no_frame(speed):
    assert not repeats([speed * n for n in range(60)])


def test_a_repeating_sender_that_comes_to_rest_is_not_taken_for_stalled():
    assert max(repeats([min(n, 30) // 3 * 3 for n in range(60)])) <= 33


def test_a_still_page_is_a_screen_share_until_the_camera_is_back():
    reasons = [reason for _, reason in inspect([page(0)] * 9 + [scene(0, 320, 180)] * 110)]
    assert set(reasons[1:60]) == {Reason.SCREEN}
    assert reasons[-1] is None


def test_the_override_lets_text_be_filled():
    assert {reason for _, reason in inspect(map(page, range(9)), Screen.NEVER)} == {None}


def beside_a_page(time):
    picture = page(0, 640, 360)
    picture.y[200:344, 400:624] = scene(time, 224, 144, speed=0.3).y
    return picture


def test_a_person_beside_text_is_no_screen_share():
    reasons = [reason for _, reason in inspect(map(beside_a_page, range(50)))]
    assert set(reasons[30:]) == {None}


def test_a_scrolling_page_stays_a_screen_share():
    assert {reason for _, reason in inspect(page(2 * n) for n in range(60))} == {Reason.SCREEN}


def test_a_slide_that_an_encoder_sharpens_stays_a_screen_share():
    slide = page(0, 640, 360)
    slide.y[200:, 320:] = scene(0, 320, 160).y
    assert {reason for _, reason in inspect(transmit([slide] * 60, "vp8", 80, 30))} == {
        Reason.SCREEN
    }


def test_only_a_new_caption_is_held():
    analyser = analyser_for(Screen.AUTO)
    pictures = [with_caption(scene(n, 640, 360), n // 2) for n in range(3)]
    images = [Image(picture, video_frame(picture)) for picture in pictures]
    for n, image in enumerate(images):
        assert analyser.inspect(image, 9000 * n, 9000 * n) == (False, None)
    assert images[1].held is None
    assert 0 < images[2].held.mean() < 0.1
