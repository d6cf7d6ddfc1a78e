import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from confvfi.errors import ConfvfiError
from confvfi.models import registry
from confvfi.models.build import load_network
from confvfi.models.checkpoint import (
    FORMAT_VERSION,
    Quality,
    read_info,
    read_weights,
    record_quality,
    write_checkpoint,
)
from confvfi.models.registry import CONFIGS, ranked, resolve, shipped


def test_the_shipped_models_are_whole_measured_and_small():
    assert list(shipped()) == ["pmcrnet-nano", "pmcrnet", "stdcnet"]
    assert sum(path.stat().st_size for path in shipped().values()) <= 25e6
    for name, path in shipped().items():
        info = read_info(path)
        assert (info.name, load_network(path).config) == (name, CONFIGS[name])
        assert info.quality.gain_over_blend > 0


def test_recording_a_score_changes_nothing_else(tmp_path):
    original = resolve("pmcrnet-nano")
    copy = shutil.copy(original, tmp_path / "my modèle.safetensors")
    quality = Quality("calls", 40.0, 2.0, 9.0)
    record_quality(copy, quality)
    assert read_info(resolve(str(copy))) == replace(read_info(original), quality=quality)
    np.testing.assert_equal(read_weights(copy), read_weights(original))


@pytest.mark.parametrize(
    ("gain", "cpu_ms", "on_a_gpu", "on_a_cpu"),
    [
        (3.01, 600, ["pmcrnet", "pmcrnet-nano"], ["pmcrnet-nano"]),
        (3.2, 600, ["stdcnet", "pmcrnet", "pmcrnet-nano"], ["pmcrnet-nano"]),
        (1, 20, ["pmcrnet", "pmcrnet-nano"], ["pmcrnet-nano"]),
        (2.95, 20, ["stdcnet", "pmcrnet-nano"], ["stdcnet", "pmcrnet-nano"]),
    ],
)
def test_auto_takes_a_dearer_model_only_if_it_keeps_up_and_is_clearly_better(
    tmp_path, monkeypatch, gain, cpu_ms, on_a_gpu, on_a_cpu
):
    info = read_info(resolve("pmcrnet-nano"))
    for name, *score in ("pmcrnet-nano", 2, 9), ("pmcrnet", 3, 150), ("stdcnet", gain, cpu_ms):
        scored = replace(info, quality=Quality("calls", 40, *score))
        write_checkpoint(tmp_path / f"{name}.safetensors", scored, {})
    monkeypatch.setattr(registry, "WEIGHTS_FOLDER", tmp_path)
    assert (ranked("cuda:0"), ranked("cpu")) == (on_a_gpu, on_a_cpu)
    assert resolve("auto", "cuda:0").stem == on_a_gpu[0]
    assert "stdcnet" in registry.real_time("cuda:0")  # a stream may still ask for it


@pytest.mark.parametrize(
    ("dearer", "chosen"),
    [
        (Quality("calls", 40, 1.95, 20, 0.97, 0.045), "pmcrnet"),
        (Quality("calls", 40, 2.4, 20, 0.97, 0.056), "pmcrnet-nano"),
        (Quality("calls", 40, 2.3, 20, 0.8, 0.05), "pmcrnet-nano"),
        (Quality("calls", 40, 2.15, 20, 0.97, 0.05), "pmcrnet"),
        (Quality("calls", 40, 2.15, 900, 0.97, 0.05), "pmcrnet-nano"),
    ],
)
def test_auto_weighs_looks_and_cost(tmp_path, monkeypatch, dearer, chosen):
    info = read_info(resolve("pmcrnet-nano"))
    scores = {"pmcrnet-nano": Quality("calls", 40, 2, 9, 0.97, 0.05), "pmcrnet": dearer}
    for name, quality in scores.items():
        write_checkpoint(tmp_path / f"{name}.safetensors", replace(info, quality=quality), {})
    monkeypatch.setattr(registry, "WEIGHTS_FOLDER", tmp_path)
    assert resolve("auto", "cuda:0").stem == chosen


def test_a_lone_training_state_is_named_as_one(tmp_path):
    save_file({}, tmp_path / "state.safetensors", {"plan": "{}"})
    with pytest.raises(ConfvfiError, match="but a training state"):
        resolve(str(tmp_path / "state.safetensors"))


@pytest.mark.parametrize(
    ("model", "cause"),
    [("stdcnet-paper", "stdcnet-paper has no trained weights"), ("rife", "no model 'rife'")],
)
def test_a_model_without_weights_is_refused_by_name(model, cause):
    with pytest.raises(ConfvfiError, match=cause):
        resolve(model)


def test_other_files_are_refused_and_never_unpickled(tmp_path):
    torch.save({"weight": torch.zeros(3)}, tmp_path / "pickled")
    save_file({"weight": np.zeros(3)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(resolve("pmcrnet-nano").read_bytes()[:100_000])
    for name in "pickled", "foreign", "cut":
        with pytest.raises(ConfvfiError, match=f"{name} is not a confvfi checkpoint"):
            resolve(str(tmp_path / name))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    save_file({}, tmp_path / "new", {"confvfi": json.dumps({"format": FORMAT_VERSION + 1})})
    with pytest.raises(ConfvfiError, match="upgrade confvfi"):
        read_info(tmp_path / "new")


def test_weights_of_another_shape_are_refused(tmp_path):
    write_checkpoint(tmp_path / "odd", read_info(resolve("pmcrnet-nano")), {"x": np.zeros(1)})
    with pytest.raises(ConfvfiError, match="do not fit"):
        load_network(tmp_path / "odd")
