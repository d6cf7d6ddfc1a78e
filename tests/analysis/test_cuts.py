import numpy as np
import pytest

from confvfi.analysis.cuts import change, is_cut, thumbnail
from tests.footage import read_video, scene, write_video


def is_repeat(before, after):
    """They differ by no more than an encoder adds to a repeated frame."""
    return before.shape == after.shape and change(thumbnail(before), thumbnail(after)) <= 4.0


def luma(time, **options):
    return scene(time, 320, 180, **options).y


@pytest.mark.parametrize("depth", [8, 10, 16])
@pytest.mark.parametrize("dimming", [1, 8])
def test_a_cut_is_told_from_fast_motion_at_any_brightness(depth, dimming):
    start = luma(0, depth=depth) // dimming
    assert not is_cut(start, luma(10, depth=depth) // dimming)
    assert is_cut(start, luma(0, depth=depth, seed=1) // dimming)


def test_a_change_of_exposure_is_no_cut():
    assert not is_cut(luma(0), luma(1) // 2)


def test_noise_in_the_dark_is_no_cut():
    first, second = np.random.default_rng(0).integers(12, 21, (2, 180, 320), np.uint8)
    assert not is_cut(first, second)


def test_a_new_size_is_a_cut_and_no_repeat():
    assert is_cut(luma(0), scene(0).y)
    assert not is_repeat(luma(0), scene(0).y)


def test_repeats_are_found_after_a_lossy_encoder(tmp_path):
    pictures = [scene(index // 2 * 2, 320, 180) for index in range(8)]
    path = write_video(tmp_path / "a.mp4", pictures, codec="libx264", options={"crf": "20"})
    planes = [picture.y for picture in read_video(path)]
    assert [is_repeat(planes[i], planes[i + 1]) for i in range(7)] == [True, False] * 3 + [True]


def test_a_blink_is_no_repeat():
    blink = luma(0).copy()
    blink[60:64, 100:110] //= 2
    assert not is_repeat(luma(0), blink)


def test_a_single_pixel_is_a_picture_too():
    pixel = np.zeros((1, 1), np.uint8)
    assert is_repeat(pixel, pixel)
    assert not is_cut(pixel, pixel)


def test_one_blank_card_after_another_is_a_cut():
    assert is_cut(np.full((90, 160), 16, np.uint8), np.full((90, 160), 128, np.uint8))
