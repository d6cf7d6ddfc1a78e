import re
import subprocess
import sys

import numpy as np
import pytest

from confvfi.errors import ConfvfiError
from confvfi.models.checkpoint import read_info, read_weights
from confvfi.models.registry import resolve
from tests.cli.running import invoke


def test_fine_tuning_starts_from_the_shipped_weights(videos, tmp_path):
    options = "--fine-tune", "pmcrnet-nano", "--steps", 2, "--batch-size", 2, "--out", tmp_path
    said = invoke("train", videos, *options, "--licence", "MIT").output
    assert re.search(r"Training \S+ on 2 clips, 32 frames, 2 subjects", said)
    assert re.search(r"Validating on 1 clip, 16 frames, 1 subject \(person\d\)", said)
    assert re.search(r"step 0: [\d.]+ dB.*\nstep 2: .* since step 0, detail", said)
    info = read_info(resolve(str(tmp_path)))
    assert (info.name, info.recipe, info.licence) == (tmp_path.name, "pmcrnet-nano", "MIT")
    assert resolve(str(tmp_path / "state.safetensors")) == tmp_path / "model.safetensors"
    with pytest.raises(ConfvfiError, match="holds a run of pmcrnet-nano"):
        invoke("train", videos, "--recipe", "pmcrnet", "--out", tmp_path)
    with pytest.raises(ConfvfiError, match="another kind of start"):
        invoke("train", videos, "--out", tmp_path)
    key = "decoders.0.entry.0.weight"
    tuned, start = (read_weights(p)[key] for p in (tmp_path / "model.safetensors", resolve("auto")))
    assert 0 < np.abs(tuned - start).max() < 0.01


def test_stdcnet_keeps_its_guide_as_it_is_until_it_is_fine_tuned(videos, tmp_path):
    invoke(
        "train", videos, "--recipe", "stdcnet", "--steps", 1, "--batch-size", 1, "--out", tmp_path
    )
    trained = read_weights(tmp_path / "model.safetensors")
    for key, weight in read_weights(resolve("pmcrnet")).items():
        np.testing.assert_equal(trained[f"guide.{key}"], weight)
    options = "--steps", 1, "--batch-size", 1, "--crop", 64, "--learning-rate", 0.5
    invoke("train", videos, "--fine-tune", tmp_path, *options, "--out", tmp_path / "on")
    key = "guide.decoders.0.entry.0.weight"
    tuned = read_weights(tmp_path / "on/model.safetensors")
    guide, own = (np.abs(tuned[k] - trained[k]).mean() for k in (key, "head.0.0.weight"))
    assert 0 < guide < own / 10


def test_two_processes_train_together_under_torchrun(videos, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--steps", "3", "--batch-size", "2", "--device", "cpu", "--out", tmp_path]
    command = [*torchrun, *loopback, "-m", "confvfi", "train", videos, *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("The model is") == 1
    training = read_info(tmp_path / "model.safetensors").training
    assert (training["steps"], training["processes"]) == (3, 2)
