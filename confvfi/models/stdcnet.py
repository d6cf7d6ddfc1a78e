"""STDC-Net: a 3D encoder-decoder with MLP blocks that predicts a deformable kernel per pixel."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from confvfi.models.config import STDCNetConfig
from confvfi.models.formulas import RESIDUAL_UNIT, centred
from confvfi.models.network import Encoded, Network, Timing, convolution, output_layer
from confvfi.models.pmcrnet import PMCRNet
from confvfi.models.stfe import FRAMES, STFEBlock
from confvfi.models.synthesis import Synthesis, enlarge, warp

_GUIDED_CHANNELS = 16
_HALVE = (1, 2, 2)


class FeatureLearning(nn.Module):
    """Section 3.2. Features come out at half the size."""

    def __init__(self, config: STDCNetConfig) -> None:
        super().__init__()
        self.stages, self.upsamplers = nn.ModuleList(), nn.ModuleList()
        inputs = config.embedding_width
        for width, depth, length in zip(
            config.widths, config.depths, config.chunk_lengths, strict=True
        ):
            blocks = (STFEBlock(width, length, config.expansion) for _ in range(depth))
            self.stages.append(nn.Sequential(nn.Conv3d(inputs, width, 3, _HALVE, 1), *blocks))
            inputs = width
        for width in config.widths[-2::-1]:
            deconvolution = nn.ConvTranspose3d(inputs, width, 3, _HALVE, 1, (0, 1, 1))
            self.upsamplers.append(nn.Sequential(deconvolution, nn.LeakyReLU(0.1)))
            inputs = 2 * width
        self.last = nn.Sequential(nn.Conv3d(inputs, config.widths[0], 3, 1, 1), nn.LeakyReLU(0.1))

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
    config: STDCNetConfig

    def __init__(self, config: STDCNetConfig) -> None:
        super().__init__()
        self.config = config
        self.guide = PMCRNet(config.guide).requires_grad_(False) if config.guide else None
        self.embedding = nn.Sequential(
            nn.Conv3d(_GUIDED_CHANNELS if self.guide else 3, config.embedding_width, 3, padding=1),
            nn.BatchNorm3d(config.embedding_width),
            nn.ReLU(),
        )
        self.features = FeatureLearning(config)
        self.before_heads = nn.Conv3d(config.widths[0], config.head_width, 3, padding=1)
        taps = config.kernel**2
        outputs = {"alpha": taps, "beta": taps, "weights": taps, "masks": 1}
        if self.guide:
            outputs["masks"] += 4  # a residual and softness share the masks' head
        width = config.head_width
        self.heads = nn.ModuleDict(
            {
                name: nn.Sequential(
                    convolution(width, width), convolution(width, width), output_layer(width, count)
                )
                for name, count in outputs.items()
            }
        )

    def encode(self, image: Tensor) -> Encoded:
        return self.guide.encode(image) if self.guide else [image]

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: Timing
    ) -> list[Synthesis]:
        if self.guide is None:
            heads = self._predict(centred(torch.stack([before[0], after[0]], 2)))
            # The published offsets and masks are for the midpoint; other times are in proportion.
            reach = 2 * torch.stack([timing.t, 1 - timing.t], 1)[:, :, None]
            prior = torch.stack([timing.blend_prior, torch.zeros_like(timing.t)], 1)
            offsets = self._tap_offsets(heads, reach).flatten(1, 2)
            return [Synthesis(offsets, _tap_weights(heads, prior), torch.zeros_like(before[0]))]

        guess = self.guide.decode(before, after, earlier, timing)[-1]
        assert guess.softness is not None
        heads = self._predict(_aligned_inputs(guess, before[0], after[0], earlier[0], timing))
        doubt = _unrest(before[0], after[0])
        offsets = guess.offsets[:, :, None] + self._tap_offsets(heads) * doubt[:, None, None]
        weights = _tap_weights(heads, torch.log(guess.weights[:, :, None] + 1e-3))
        residual, softness = (heads["masks"][:, :, 1:].mean(1) * doubt).split([3, 1], 1)
        residual = guess.residual + residual * RESIDUAL_UNIT
        return [Synthesis(offsets.flatten(1, 2), weights, residual, guess.softness + softness)]

    def _predict(self, frames: Tensor) -> dict[str, Tensor]:
        """Section 3.3. Each head's output is (batch, frame, channel, height, width)."""
        features = self.before_heads(self.features(self.embedding(frames)))
        features = features.transpose(1, 2).flatten(0, 1)
        return {
            name: head(features).float().unflatten(0, (-1, FRAMES))
            for name, head in self.heads.items()
        }

    def _tap_offsets(self, heads: dict[str, Tensor], reach: Tensor | float = 1) -> Tensor:
        """Equation 2's (k + alpha, l + beta), as (batch, frame, tap, xy, height, width)."""
        shifts = torch.stack([heads["alpha"], heads["beta"]], 3)
        steps = (
            torch.arange(self.config.kernel, device=shifts.device) - (self.config.kernel - 1) / 2
        )
        grid = (
            torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1) * self.config.tap_spacing
        )
        return grid.reshape(-1, 2, 1, 1) + shifts * reach


def _tap_weights(heads: dict[str, Tensor], prior: Tensor) -> Tensor:
    """Equation 2's W times equation 3's V, which makes the frame one sum over all the taps."""
    return (heads["weights"].softmax(2) * (heads["masks"][:, :, :1] + prior).softmax(1)).flatten(
        1, 2
    )


def _unrest(before: Tensor, after: Tensor) -> Tensor:
    """From 0 where nothing changed nearby, and the guide's picture must stand, to 1."""
    change = F.avg_pool2d((after[:, :1] - before[:, :1]).square(), 4)
    change = enlarge(F.avg_pool2d(change, 5, 1, 2), 4.0)
    return (change / (change + 1e-4)).sqrt()


def _aligned_inputs(
    guess: Synthesis, before: Tensor, after: Tensor, earlier: Tensor, timing: Timing
) -> Tensor:
    """Each frame as the guide has aligned it, and where it disagrees with the guide's picture."""
    assert guess.earlier_flow is not None
    flows, masks = guess.offsets.unbind(1), guess.weights.split(1, 1)
    aligned = [warp(before, flows[0], cubic=True), warp(after, flows[1], cubic=True)]
    picture = aligned[0] * masks[0] + aligned[1] * masks[1] + guess.residual
    past = (warp(earlier, guess.earlier_flow, cubic=True) - picture) * timing.has_earlier
    shared = [torch.asinh(64 * past), guess.residual[:, :1] / RESIDUAL_UNIT, timing.planes(picture)]
    inputs = []
    for frame, source, flow, mask in zip(aligned, (before, after), flows, masks, strict=True):
        moved = torch.asinh(16 * (source[:, :1] - picture[:, :1]))
        own = [centred(frame), torch.asinh(64 * (frame - picture)), moved, torch.asinh(flow), mask]
        inputs.append(torch.cat(own + shared, 1))
    return torch.stack(inputs, 2)
