import numpy as np
import pytest

from confvfi.inference.interpolator import load_interpolator
from confvfi.models.trust import PredictionTrust
from tests.footage import psnr, scene


def gain_over_holding(positions, trust):
    """Every second frame is predicted. The gain in dB is that of the later ones."""
    model, frames, gains = load_interpolator("auto", "cpu", 1), list(map(scene, positions)), []
    for index in range(2, len(frames) - 2, 2):
        before, after = model.prepare(frames[index - 2]), model.prepare(frames[index])
        made = model.render(before, after, trust.shorten(1.5) if trust else 1.5)
        gains.append(psnr(made, frames[index + 1]) - psnr(after.picture, frames[index + 1]))
        if trust:
            trust.note_made(after.picture.y, made.y, 1.5)
            trust.note_real(frames[index + 2].y)
    return np.mean(gains[3:])


def test_a_steady_pan_is_trusted_in_full_and_a_shaking_camera_is_not():
    trust, shaking = PredictionTrust(), np.sin(1.4 * np.arange(30))
    assert gain_over_holding(shaking, None) < -0.5
    assert gain_over_holding(shaking, trust) > -0.1
    assert trust.shorten(2) < 1.1
    assert trust.shorten(0.4) == 0.4
    assert gain_over_holding(np.arange(50) / 2, trust) > 3
    assert trust.shorten(2) == 2


def test_nothing_is_learnt_from_a_still_picture_or_an_interpolation():
    trust, luma = PredictionTrust(), scene(0).y
    first = trust.shorten(2)
    trust.note_made(luma, luma, 1.5)
    trust.note_real(luma)
    trust.note_made(luma, scene(1).y, 0.5)
    trust.note_real(scene(-1).y)
    assert 1.5 < trust.shorten(2) == pytest.approx(first)
