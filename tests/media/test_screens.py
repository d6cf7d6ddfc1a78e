import numpy as np

from confvfi.media.screens import is_text_change
from tests.footage import page, scene


def test_scrolling_text_is_a_text_change():
    assert is_text_change(page(0).y, page(5).y)
    assert is_text_change(*(page(n).y.astype(np.uint16) << 2 for n in (0, 5)), depth=10)


def test_a_camera_picture_is_not():
    assert not is_text_change(scene(0).y, scene(3).y)


def test_a_camera_inset_on_a_still_page_is_not():
    first, second = page(0).y, page(0).y
    first[:96, :160], second[:96, :160] = scene(0).y, scene(3).y
    assert not is_text_change(first, second)


def test_a_plain_shape_on_a_flat_ground_is_not():
    first = np.zeros((180, 320), np.uint8)
    first[60:100, 40:80] = 235
    assert not is_text_change(first, np.roll(first, 12, axis=1))
