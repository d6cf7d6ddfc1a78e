"""STDC-Net: a 3D encoder-decoder with MLP blocks that predicts a deformable kernel per pixel."""

import torch
from torch import Tensor, nn

from confvfi.models.config import STDCNetConfig
from confvfi.models.folding import FoldedConv3d, FoldedConvTranspose3d
from confvfi.models.formulas import centred
from confvfi.models.network import Encoded, Network, RelativeTimes, convolution, output_layer
from confvfi.models.stfe import STFEBlock
from confvfi.models.synthesis import Synthesis

_CENTRE_LOGIT = 6.0


class FeatureLearning(nn.Module):
    """The 3D encoder-decoder of section 3.2. Features come out at half the size."""

    def __init__(self, config: STDCNetConfig) -> None:
        super().__init__()
        self.stages, self.upsamplers = nn.ModuleList(), nn.ModuleList()
        inputs = config.embedding_width
        for width, depth, length in zip(
            config.widths, config.depths, config.chunk_lengths, strict=True
        ):
            blocks = (STFEBlock(width, length, config.expansion) for _ in range(depth))
            self.stages.append(nn.Sequential(FoldedConv3d(inputs, width, 2), *blocks))
            inputs = width
        for width in config.widths[-2::-1]:
            deconvolution = FoldedConvTranspose3d(inputs, width)
            self.upsamplers.append(nn.Sequential(deconvolution, nn.LeakyReLU(0.1)))
            inputs = 2 * width
        self.last = nn.Sequential(FoldedConv3d(inputs, config.widths[0]), nn.LeakyReLU(0.1))

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.stages:
            features = stage(features)
            skips.append(features)
        for upsampler, skip in zip(self.upsamplers, skips[-2::-1], strict=True):
            features = torch.cat([upsampler(features), skip], 1)
        decoded: Tensor = self.last(features)
        return decoded


class STDCNet(Network):
    """The published design, which reads two frames as they are."""

    config: STDCNetConfig

    def __init__(self, config: STDCNetConfig, channels: int = 3, mask_outputs: int = 1) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Sequential(
            FoldedConv3d(channels, config.embedding_width),
            nn.BatchNorm3d(config.embedding_width),
            nn.ReLU(),
        )
        self.features = FeatureLearning(config)
        self.before_heads = FoldedConv3d(config.widths[0], config.head_width)
        taps = config.kernel**2
        outputs = {"alpha": taps, "beta": taps, "weights": taps, "masks": mask_outputs}
        width = config.head_width
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(
                    convolution(width, width), convolution(width, width), output_layer(width, count)
                )
                for name, count in outputs.items()
            }
        )
        # With equal taps, the first thousands of steps would go to undoing a blur.
        self.heads.get_parameter("weights.2.bias").data[taps // 2] = _CENTRE_LOGIT

    def encode(self, image: Tensor) -> Encoded:
        return [image]

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        heads = self._predict(centred(torch.stack([before[0], after[0]], 2)))
        # The published offsets and masks are for the midpoint; other times are in proportion.
        reach = 2 * torch.stack([timing.t, 1 - timing.t], 1)[:, :, None]
        prior = torch.stack([timing.blend_prior, torch.zeros_like(timing.t)], 1)
        offsets = self._tap_offsets(heads, reach).flatten(1, 2)
        return [Synthesis(offsets, tap_weights(heads, prior), torch.zeros_like(before[0]))]

    def _predict(self, frames: Tensor) -> dict[str, Tensor]:
        """Section 3.3. Each head's output is (batch, frame, channel, height, width)."""
        features = self.before_heads(self.features(self.embedding(frames)))
        features = features.transpose(1, 2).flatten(0, 1)
        return {
            name: head(features).float().unflatten(0, (-1, 2)) for name, head in self.heads.items()
        }

    def _tap_offsets(self, heads: dict[str, Tensor], reach: Tensor | float = 1) -> Tensor:
        """Equation 2's (k + alpha, l + beta), as (batch, frame, tap, xy, height, width)."""
        shifts = torch.stack([heads["alpha"], heads["beta"]], 3)
        return tap_grid(self.config, shifts.device) + shifts * reach


def tap_grid(config: STDCNetConfig, device: torch.device) -> Tensor:
    """The kernel before it is deformed, as (tap, xy, 1, 1)."""
    steps = torch.arange(config.kernel, device=device) - (config.kernel - 1) / 2
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1) * config.tap_spacing
    return grid.reshape(-1, 2, 1, 1)


def tap_weights(heads: dict[str, Tensor], prior: Tensor) -> Tensor:
    """Equation 2's W times equation 3's V, which makes the frame one sum over all the taps."""
    return (heads["weights"].softmax(2) * (heads["masks"][:, :, :1] + prior).softmax(1)).flatten(
        1, 2
    )
