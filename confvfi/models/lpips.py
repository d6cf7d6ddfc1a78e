"""LPIPS (Zhang et al., 2018) with VGG16: a perceptual distance, for training and for scoring."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

from confvfi.errors import ConfvfiError

_BACKBONE = "timm/vgg16.tv_in1k"
_STAGES = (0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)  # as torchvision numbers them
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Lpips(nn.Module):
    """Takes batches of RGB or grey images from 0 to 1, and gives one distance for each pair."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        backbone, heads = weight_files()
        self.register_buffer("mean", torch.tensor(_MEAN).view(1, 3, 1, 1))
        self.register_buffer("spread", torch.tensor(_SPREAD).view(1, 3, 1, 1))
        self.heads = nn.ParameterList(torch.load(heads, "cpu", weights_only=True).values())
        self.stages = nn.ModuleList()
        with safe_open(backbone, "pt") as file:
            for index, numbers in enumerate(_STAGES):
                stage = nn.Sequential(*[nn.MaxPool2d(2)] * bool(index))
                for number in numbers:
                    state = {
                        k: file.get_tensor(f"features.{number}.{k}") for k in ("weight", "bias")
                    }
                    outputs, inputs = state["weight"].shape[:2]
                    layer = nn.Conv2d(inputs, outputs, 3, padding=1, device="meta")
                    layer.load_state_dict(state, assign=True)
                    stage.extend(nn.Sequential(layer, nn.ReLU(inplace=True)))
                self.stages.append(stage)
        self.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, images: Tensor, stages: int | None = None) -> list[Tensor]:
        """Each stage's, of unit length at every position."""
        features = (images - self.mean) / self.spread
        features = features.to(
            next(self.stages.parameters()).dtype, memory_format=torch.channels_last
        )
        found = []
        for stage in list(self.stages)[:stages]:
            features = stage(features)
            # With channels as the last axis, these steps and their gradients are five times faster.
            last = features.permute(0, 2, 3, 1).flatten(1, 2)
            found.append(last * (torch.linalg.vecdot(last, last)[..., None] + 1e-10).rsqrt())
        return found

    def distance(self, made: list[Tensor], truth: list[Tensor]) -> Tensor:
        terms = []
        for a, b, head in zip(made, truth, self.heads, strict=False):
            difference = a - b
            terms.append(
                F.linear(difference * difference, head.flatten(1).to(a.dtype)).float().mean(1)
            )
        return torch.cat(terms, 1).sum(1)

    def forward(self, made: Tensor, truth: Tensor, stages: int | None = None) -> Tensor:
        return self.distance(self.features(made, stages), self.features(truth, stages))


def weight_files() -> tuple[Path, Path]:
    """VGG16 from Hugging Face, and the linear heads that come with the authors' package."""
    try:
        from huggingface_hub import hf_hub_download

        heads = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
    except (ImportError, PackageNotFoundError) as error:
        raise ConfvfiError("LPIPS needs an extra: pip install 'confvfi[lpips]'") from error
    try:
        return Path(hf_hub_download(_BACKBONE, "model.safetensors")), Path(str(heads))
    except OSError as error:
        raise ConfvfiError(f"LPIPS cannot get {_BACKBONE} from Hugging Face: {error}") from error
