import subprocess
import sys

import numpy as np

from confvfi.models.checkpoint import read_info, read_weights
from confvfi.models.registry import resolve
from tests.cli.running import invoke


def test_fine_tuning_starts_from_the_shipped_weights(videos, tmp_path):
    options = "--fine-tune", "pmcrnet-nano", "--steps", 2, "--batch-size", 2, "--out", tmp_path
    assert "model.safetensors" in invoke("train", videos, *options).output
    key = "decoders.0.entry.0.weight"
    tuned, start = (read_weights(p)[key] for p in (tmp_path / "model.safetensors", resolve("auto")))
    assert 0 < np.abs(tuned - start).max() < 0.01


def test_stdcnet_keeps_its_guide_as_it_is(videos, tmp_path):
    invoke(
        "train", videos, "--recipe", "stdcnet", "--steps", 1, "--batch-size", 1, "--out", tmp_path
    )
    trained = read_weights(tmp_path / "model.safetensors")
    for key, weight in read_weights(resolve("pmcrnet")).items():
        np.testing.assert_equal(trained[f"guide.{key}"], weight)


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
