import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import torch

import confvfi
from confvfi.media.frames import to_picture
from tests.footage import scene, video_frame

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text(), re.DOTALL
)


@pytest.fixture(scope="module")
def model():
    return confvfi.load_model(device="cpu")


def rgb(time):
    return video_frame(scene(time)).to_ndarray(format="rgb24")


def close_to(image, time):
    return cv2.PSNR(np.ascontiguousarray(image[:, 16:-16]), rgb(time)[:, 16:-16].copy()) > 33


def test_the_manuals_frame_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("before.png", rgb(0)[..., ::-1])
    cv2.imwrite("after.png", rgb(6)[..., ::-1])
    names = {}
    exec(EXAMPLES[0], names)
    assert close_to(names["middle"], 3)
    assert [close_to(*pair) for pair in zip(names["thirds"], (2, 4), strict=True)] == [True] * 2


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1), (np.float64, 1)])
def test_arrays_keep_their_sample_type(model, dtype, white):
    made = model.interpolate(*((rgb(time) / 255 * white).astype(dtype) for time in (0, 2)))
    assert made.dtype == dtype
    assert close_to(np.rint(made / white * 255).astype(np.uint8), 1)


@pytest.mark.parametrize(("dtype", "white"), [(torch.uint8, 255), (torch.float16, 1)])
def test_tensors_keep_their_layout_and_type(model, dtype, white):
    tensors = (torch.from_numpy(rgb(time)).permute(2, 0, 1) * (white / 255) for time in (0, 2))
    made = model.interpolate(*(tensor.to(dtype) for tensor in tensors))
    assert made.dtype == dtype
    assert close_to((made.float() * (255 / white)).round().byte().permute(1, 2, 0).numpy(), 1)


@pytest.mark.parametrize("pixels", ["yuv420p", "rgb24", "nv12"])
def test_video_frames_keep_their_format_and_get_a_time(model, pixels):
    earlier, before, after = (video_frame(scene(t)).reformat(format=pixels) for t in (-4, 0, 4))
    before.pts, after.pts, before.time_base = 100, 500, Fraction(1, 1000)
    made = model.interpolate(before, after, 0.25, earlier=(earlier, -1))
    assert (made.format.name, made.pts, made.time_base) == (pixels, 200, Fraction(1, 1000))
    assert close_to(made.to_ndarray(format="rgb24"), 1)


@pytest.mark.parametrize("pixels", ["rgb24", "bgra", "gbrp", "rgb48le"])
def test_still_rgb_video_frames_lose_nothing(model, pixels):
    noise = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(noise).reformat(format=pixels)
    made = model.interpolate(frame, frame)
    assert made.format.name == pixels
    assert cv2.norm(made.to_ndarray(), frame.to_ndarray(), cv2.NORM_INF) <= (pixels == "rgb48le")


def test_buffers_may_be_reused_between_calls(model):
    before, after = video_frame(scene(0)), video_frame(scene(2))
    model.interpolate(before, after)
    for plane, new in zip(to_picture(before).planes, scene(4).planes, strict=True):
        plane[:] = new
    assert close_to(model.interpolate(after, before).to_ndarray(format="rgb24"), 3)


def test_views_and_array_times_are_taken_as_they_are(model):
    before, after = (rgb(time)[..., ::-1].copy()[..., ::-1] for time in (0, 4))
    assert close_to(model.interpolate(before, after, torch.tensor(0.25)), 1)
    assert close_to(model.interpolate(before, after, np.linspace(0, 1, 5))[3], 3)


def test_equal_rgb_frames_come_back_exactly(model):
    noise = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    np.testing.assert_equal(model.interpolate(noise, noise.copy()), noise)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ("a.png", "must be an array"),
        (np.zeros((8, 8)), "height x width x 3"),
        (torch.zeros(1, 3, 8, 8), "3 x height x width"),
        (np.zeros((8, 8, 3), int), "not int64"),
        (np.full((8, 8, 3), 200.0), "from 0 to 1"),
    ],
)
def test_bad_frames_name_their_cause(model, frame, cause):
    with pytest.raises(confvfi.ConfvfiError, match=cause):
        model.interpolate(frame, frame)


def test_the_package_and_the_command_load_nothing_heavy():
    program = (
        "import sys, confvfi.cli.main;"
        "print({'aiortc', 'av', 'cv2', 'numpy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"
