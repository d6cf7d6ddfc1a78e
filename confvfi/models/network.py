"""The base class of the networks, and the layers that they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from confvfi.models.config import Config
from confvfi.models.formulas import fade_odds, time_cues
from confvfi.models.synthesis import Synthesis

Encoded = Sequence[Tensor]


class RelativeTimes(NamedTuple):
    """Times shaped (batch, 1, 1, 1), on a scale where the two real frames stand at 0 and 1."""

    t: Tensor
    earlier: Tensor  # negative, or zero where there is no earlier frame

    @property
    def has_earlier(self) -> Tensor:
        return (self.earlier < 0).to(self.t.dtype)

    @property
    def blend_prior(self) -> Tensor:
        """The logit of the weight that a cross-fade gives the frame before."""
        return torch.log(fade_odds(self.t))

    def planes(self, like: Tensor) -> Tensor:
        return torch.cat(time_cues(*self), 1).expand(-1, -1, *like.shape[-2:])


class Network(nn.Module, ABC):
    config: Config

    def find_guide(self) -> "Network | None":
        guide = getattr(self, "guide", None)
        return guide if isinstance(guide, Network) else None

    @abstractmethod
    def encode(self, image: Tensor) -> Encoded:
        """The work that depends on one real frame alone, so a stream does it once a frame."""

    @abstractmethod
    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        """Estimates of the frame at `timing.t`, coarsest first. The last is the result."""

    def forward(self, images: Tensor, timing: RelativeTimes) -> list[Synthesis]:
        """`images` holds the batches before, after and earlier, one behind the other."""
        before, after, earlier = zip(*(part.chunk(3) for part in self.encode(images)), strict=True)
        return self.decode(before, after, earlier, timing)

    def channels_last(self) -> None:
        """Lay kernels out as tensor cores want them. `to` cannot mix 2D and 3D layouts."""
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        for parameter in self.parameters():
            if parameter.ndim in layouts:
                parameter.data = parameter.data.contiguous(memory_format=layouts[parameter.ndim])


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is faster than single precision there."""
    return device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def output_layer(inputs: int, outputs: int) -> nn.ConvTranspose2d:
    """Doubles the size. It starts at zero, so that an untrained network changes nothing."""
    layer = nn.ConvTranspose2d(inputs, outputs, 4, stride=2, padding=1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def convolution(inputs: int, outputs: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, groups=groups)
    nn.init.kaiming_normal_(layer.weight, a=0.25)
    return nn.Sequential(layer, nn.PReLU(outputs))
