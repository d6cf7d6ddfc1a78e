"""Every fast path is held to the plain PyTorch model."""

import subprocess
import sys

import pytest
import torch

from confvfi.inference.interpolator import load_interpolator
from confvfi.models.build import build_network, save_network
from confvfi.models.checkpoint import ModelInfo
from confvfi.models.config import STDCNetConfig
from confvfi.models.registry import CONFIGS, resolve
from tests.inference.reference import accelerating, assert_is_pytorchs

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def assert_matches_pytorch(path, device, t, earlier_t, **shape):
    pictures = accelerating(earlier_t, **shape)
    model = load_interpolator(str(path), device, 1)
    before, after, earlier = map(model.prepare, pictures)
    made = model.render(before, after, t, (earlier, earlier_t) if earlier_t else None)
    assert_is_pytorchs(made, path, pictures, t, earlier_t)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "t", "earlier_t", "shape"),
    [
        ("pmcrnet-nano", 1 / 3, -1.0, {}),
        ("pmcrnet-nano", 0.5, 0.0, {"width": 641, "height": 359}),
        ("pmcrnet-nano", 1.5, -0.5, {"width": 1000, "height": 563, "depth": 10, "chroma": (2, 1)}),
        ("pmcrnet", 0.25, -2.0, {}),
        ("stdcnet", 0.6, -1.0, {}),
    ],
)
def test_shipped_models(device, name, t, earlier_t, shape):
    assert_matches_pytorch(resolve(name), device, t, earlier_t, **shape)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "config",
    [CONFIGS["pmcrnet-paper"], STDCNetConfig(widths=(8, 16, 16, 32), depths=(1, 1, 1, 1))],
    ids=["pmcrnet", "stdcnet"],
)
def test_checkpoints_of_the_published_designs(device, config, tmp_path):
    torch.manual_seed(0)
    network = build_network(config)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.002 * torch.randn_like(parameter)
    save_network(tmp_path / "model", ModelInfo("mine", config), network)
    assert_matches_pytorch(tmp_path / "model", device, 0.3, 0.0, width=70, height=40)


def test_the_default_model_loads_neither_torch_nor_telemetry_once_traced():
    load_interpolator("auto", "cpu")
    program = (
        "import sys; from confvfi.inference.interpolator import load_interpolator;"
        "load_interpolator('auto', 'cpu').warm_up(64, 64);"
        "print(list({'openvino', 'openvino_telemetry', 'torch'} & set(sys.modules)))"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert loaded.stdout.strip() == b"['openvino']"


def test_tracing_loads_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    program = (
        "import sys; from confvfi.inference.interpolator import load_interpolator;"
        "load_interpolator('auto', 'cpu'); print('openvino_telemetry' in sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert loaded.stdout.strip() == b"False"
