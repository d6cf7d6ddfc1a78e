import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import pytorch_msssim
import torch
from safetensors import safe_open

from confvfi.errors import ConfvfiError
from confvfi.evaluation import metrics
from confvfi.evaluation.cases import Case
from confvfi.evaluation.similarity import Similarity
from confvfi.media.colour import to_rgb
from confvfi.models.lpips import weight_files
from tests.footage import scene


@pytest.mark.parametrize(("width", "height", "channels"), [(192, 176, 1), (211, 161, 3)])
def test_ssim_agrees_with_the_usual_library(width, height, channels):
    pictures = (scene(time, width, height, chroma=(1, 1)) for time in (0, 0.7))
    pair = [np.dstack(picture.planes[:channels]).astype(np.float32) for picture in pictures]
    tensors = [torch.from_numpy(levels).permute(2, 0, 1)[None] for levels in pair]
    ours = Similarity(*pair)
    assert ours.ssim() == pytest.approx(float(pytorch_msssim.ssim(*tensors)), abs=5e-5)
    assert ours.ms_ssim() == pytest.approx(float(pytorch_msssim.ms_ssim(*tensors)), abs=5e-5)


def test_lpips_names_its_extra(monkeypatch):
    metrics._lpips_network.cache_clear()
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ConfvfiError, match=r"confvfi\[lpips\]"):
        metrics.choose_metrics(["lpips"])


@pytest.mark.lpips
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_lpips_agrees_with_its_authors_code(monkeypatch):
    import lpips
    from torchvision import models

    def trained_vgg(**_):
        with safe_open(weight_files()[0], "pt") as file:
            names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
            with torch.device("meta"):
                network = models.vgg.vgg16()
            network.load_state_dict({n: file.get_tensor(n) for n in names}, False, assign=True)
        return network

    monkeypatch.setattr(models, "vgg16", trained_vgg)
    theirs = lpips.LPIPS(net="vgg", verbose=False).requires_grad_(False)
    pictures = [scene(time, 64, 48, depth=16, chroma=(1, 1)) for time in (0, 0.5)]
    samples = [metrics.Sample(p, Case("", "", [], [], to_rgb, in_rgb=True)) for p in pictures]
    images = [torch.from_numpy(s.rgb / 255).permute(2, 0, 1)[None] for s in samples]
    ours = metrics.METRICS["lpips"].measure(*samples)
    assert 0.01 < ours == pytest.approx(float(theirs(*images, normalize=True)), rel=2e-3)


def test_detail_tells_a_soft_frame_from_a_sharp_one():
    sharp, case = scene(0), Case("", "", [], [], to_rgb)
    soft = replace(sharp, y=cv2.GaussianBlur(sharp.y, (0, 0), 0.7))
    sharp, soft, moved = (metrics.Sample(p, case) for p in (sharp, soft, scene(1)))
    measure = metrics.METRICS["detail"].measure
    assert measure(soft, sharp) < 0.8
    assert measure(moved, sharp) == pytest.approx(1, abs=0.03)
