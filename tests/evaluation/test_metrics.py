import sys

import numpy as np
import pytest
import pytorch_msssim
import torch

from confvfi.errors import ConfvfiError
from confvfi.evaluation import metrics
from confvfi.evaluation.cases import Case
from confvfi.evaluation.similarity import Similarity
from tests.footage import scene, video_frame


@pytest.mark.parametrize(("width", "height", "channels"), [(192, 176, 1), (211, 161, 3)])
def test_ssim_agrees_with_the_usual_library(width, height, channels):
    pictures = (scene(time, width, height, chroma=(1, 1)) for time in (0, 0.7))
    pair = [np.dstack(picture.planes[:channels]).astype(np.float32) for picture in pictures]
    tensors = [torch.from_numpy(levels).permute(2, 0, 1)[None] for levels in pair]
    ours = Similarity(*pair)
    assert ours.ssim() == pytest.approx(float(pytorch_msssim.ssim(*tensors)), abs=5e-5)
    assert ours.ms_ssim() == pytest.approx(float(pytorch_msssim.ms_ssim(*tensors)), abs=5e-5)


@pytest.fixture
def no_lpips_yet():
    metrics._lpips_network.cache_clear()
    yield
    metrics._lpips_network.cache_clear()


@pytest.mark.usefixtures("no_lpips_yet")
def test_lpips_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchmetrics.image.lpip", None)
    with pytest.raises(ConfvfiError, match=r"confvfi\[lpips\]"):
        metrics.choose_metrics(["lpips"])


@pytest.mark.usefixtures("no_lpips_yet")
def test_lpips_grows_with_the_error_and_forgets_earlier_frames(monkeypatch):
    """AlexNet is left untrained, as its weights are a download of 230 MB."""
    pytest.importorskip("torchmetrics", reason="needs the lpips extra")
    models = pytest.importorskip("torchvision.models", reason="needs the lpips extra")
    torch.manual_seed(0)
    monkeypatch.setattr(models, "alexnet", lambda **_: models.AlexNet(num_classes=1))
    measure = metrics.choose_metrics(["lpips"])["lpips"].measure
    case = Case("", "", [], [], lambda picture: video_frame(picture).to_ndarray(format="rgb24"))
    far, near, same = (
        measure(metrics.Sample(scene(time), case), metrics.Sample(scene(0), case))
        for time in (3, 0.3, 0)
    )
    assert far > 2 * near > same == 0
