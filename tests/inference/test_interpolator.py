from functools import cache

import numpy as np
import pytest

from confvfi.errors import ConfvfiError
from confvfi.inference.interpolator import load_interpolator
from confvfi.media.picture import Picture
from confvfi.models.registry import shipped
from tests.footage import psnr, scene

load = cache(lambda name: load_interpolator(name, "cpu", 1))


@pytest.fixture(params=shipped())
def model(request):
    return load(request.param)


def inner(picture):
    """Without the sides, where a pan brings in what neither frame has seen."""
    return Picture(picture.y[:, 16:-16], picture.u, picture.v, picture.depth)


@pytest.mark.parametrize("t", [0.2, 0.5, 0.75])
def test_a_new_frame_shows_the_scene_at_its_own_time(model, t):
    before, after = model.prepare(scene(0)), model.prepare(scene(4))
    made = inner(model.render(before, after, t))
    assert psnr(made, inner(scene(4 * t))) > 36
    assert psnr(made, inner(scene(4 * t + 0.5))) < 33


def test_the_earlier_frame_reveals_acceleration(model):
    earlier, before, truth, after = (scene(4 * t + t * t) for t in (-1, 0, 0.5, 1))
    earlier, before, after = map(model.prepare, (earlier, before, after))
    straight = model.render(before, after, 0.5)
    curved = model.render(before, after, 0.5, (earlier, -1.0))
    assert psnr(inner(curved), inner(truth)) > psnr(inner(straight), inner(truth)) + 2


def test_prediction_beats_holding_the_last_frame(model):
    earlier, before, after = (model.prepare(scene(time)) for time in (-2, 0, 2))
    made, truth = inner(model.render(before, after, 1.5, (earlier, -1.0))), inner(scene(3))
    assert psnr(made, truth) > psnr(inner(scene(2)), truth) + 6


def test_two_equal_frames_come_back_unchanged(model):
    earlier, before, after = (model.prepare(scene(time)) for time in (-3, 0, 0))
    made = model.render(before, after, 0.4, (earlier, -1.0))
    np.testing.assert_equal(made.planes, scene(0).planes)


def test_a_still_part_of_a_moving_picture_stays_as_it_is(model):
    still = scene(0, 320, 96)

    def half_moving(time):
        y = still.y.copy()
        y[:, :64] = scene(time, 320, 96).y[:, :64]
        return model.prepare(Picture(y, still.u, still.v))

    made = model.render(half_moving(0), half_moving(2), 0.5, (half_moving(-2), -1.0))
    assert np.abs(made.y[:, 200:].astype(int) - still.y[:, 200:]).max() <= 1


@pytest.mark.parametrize(
    "shape",
    [
        {"width": 1, "height": 1},
        {"width": 2, "height": 70},
        {"width": 67, "height": 35, "depth": 10, "chroma": (2, 1)},
        {"width": 64, "height": 33, "depth": 16, "chroma": (1, 1)},
    ],
    ids=str,
)
def test_any_size_and_sampling_comes_back_in_the_same_format(model, shape):
    before, truth, after = (scene(time, speed=0.5, **shape) for time in (0, 1, 2))
    made = model.render(model.prepare(before), model.prepare(after), 0.5)
    assert made.same_format(truth)
    if shape["width"] > 16:
        assert psnr(made, truth) > 35


def test_explain_gives_the_motion_in_pixels(model):
    flow, mask = model.explain(model.prepare(scene(0)), model.prepare(scene(3)), 0.5)
    assert np.median(flow, (0, 1)) == pytest.approx([-6, 0], abs=0.2)
    assert np.median(mask) == pytest.approx(0.5, abs=0.15)


def test_bad_requests_name_their_cause():
    model = load("pmcrnet-nano")
    small, large = model.prepare(scene(0, 64, 32)), model.prepare(scene(0))
    with pytest.raises(ConfvfiError, match="differ in size"):
        model.render(small, large, 0.5)
    for t in -0.1, 3.5, float("nan"):
        with pytest.raises(ConfvfiError, match="must lie between 0 and 3"):
            model.render(large, large, t)
    for device in "tpu", "cuda:99":
        with pytest.raises(ConfvfiError, match=f"no device .?{device}"):
            load_interpolator(device=device)
