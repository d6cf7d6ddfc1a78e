"""What release 0.1.0 stored opens whole, and gives the same pictures."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from confvfi.inference.interpolator import load_interpolator
from confvfi.models.checkpoint import Quality, read_info, read_weights
from tests.cli.running import invoke
from tests.footage import scene, write_video
from tests.inference.reference import accelerating

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("name", ["pmcrnet", "stdcnet", "pmcrnet-paper", "stdcnet-paper"])
def test_a_checkpoint_of_format_1_makes_the_same_picture(name):
    path = RELEASED / f"{name}.safetensors"
    info = read_info(path)
    assert (info.recipe, info.quality, info.licence) == (name, Quality("calls", 40, 2, 9), None)
    model = load_interpolator(str(path), "cpu", 1)
    before, after, earlier = map(model.prepare, accelerating(-1, width=48, height=32))
    made = model.render(before, after, 0.3, (earlier, -1.0))
    samples = np.concatenate([plane.ravel() for plane in made.planes])
    error = np.abs(samples.astype(int) - np.load(RELEASED / "pictures.npz")[name])
    assert error.max() <= 2  # the layers may run in 16 bits
    assert error.mean() < 0.1


def test_a_training_state_resumes_with_its_own_design_and_recipe(tmp_path):
    (videos := tmp_path / "videos").mkdir()
    write_video(videos / "a.mkv", [scene(time, 96, 64) for time in range(16)])
    shutil.copy(RELEASED / "state.safetensors", tmp_path)
    said = invoke("train", videos, "--recipe", "stdcnet", "--out", tmp_path).output
    assert "at step 2, 50% of the way" in said
    info = read_info(tmp_path / "model.safetensors")
    assert info.training["steps"] == 4
    assert info.config == read_info(RELEASED / "stdcnet.safetensors").config
    old, new = (read_weights(folder / "state.safetensors") for folder in (RELEASED, tmp_path))
    assert old.keys() == new.keys()
    assert {new[key].item() for key in new if key.endswith("/step")} == {4}
    for key in old:
        if key.startswith("guide."):
            np.testing.assert_equal(new[key], old[key])
