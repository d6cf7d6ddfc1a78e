"""STDC-Net: a 3D encoder-decoder with MLP blocks that predicts a deformable kernel per pixel."""

import torch
from torch import Tensor, nn

from confvfi.models.config import STDCNetConfig
from confvfi.models.network import Encoded, Network, Timing, centred, convolution, output_layer
from confvfi.models.pmcrnet import RESIDUAL_UNIT, PMCRNet
from confvfi.models.stfe import FRAMES, STFEBlock
from confvfi.models.synthesis import Synthesis, warp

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
        features = self.last(features)
        return features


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
            outputs["residual"] = 3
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
            reach = 2 * torch.stack([timing.t, 1 - timing.t], 1)
            prior = torch.stack([timing.blend_prior, torch.zeros_like(timing.t)], 1)
            shifts = heads["alpha"] * reach, heads["beta"] * reach
            return [self._deform(heads, shifts, prior, torch.zeros_like(before[0]))]
        guess = self.guide.decode(before, after, earlier, timing)[-1]
        heads = self._predict(_aligned_inputs(guess, before[0], after[0], earlier[0], timing))
        shifts = heads["alpha"] + guess.offsets[:, :, :1], heads["beta"] + guess.offsets[:, :, 1:]
        prior = torch.log(guess.weights[:, :, None] + 1e-3)
        residual = guess.residual + heads["residual"].mean(1) * RESIDUAL_UNIT
        return [self._deform(heads, shifts, prior, residual)]

    def _predict(self, frames: Tensor) -> dict[str, Tensor]:
        """Section 3.3. Each head's output is (batch, frame, channel, height, width)."""
        features = self.before_heads(self.features(self.embedding(frames)))
        features = features.transpose(1, 2).flatten(0, 1)
        return {
            name: head(features).float().unflatten(0, (-1, FRAMES))
            for name, head in self.heads.items()
        }

    def _deform(
        self,
        heads: dict[str, Tensor],
        shifts: tuple[Tensor, Tensor],
        prior: Tensor,
        residual: Tensor,
    ) -> Synthesis:
        """Equations 2 and 3, as one weighted sum over the taps of both frames."""
        kernel = self.config.kernel
        steps = torch.arange(kernel, device=prior.device) - (kernel - 1) / 2
        rows, columns = torch.meshgrid([steps * self.config.tap_spacing] * 2, indexing="ij")
        x, y = shifts[0] + columns.reshape(-1, 1, 1), shifts[1] + rows.reshape(-1, 1, 1)
        weights = heads["weights"].softmax(2) * (heads["masks"] + prior).softmax(1)
        return Synthesis(torch.stack([x, y], 3).flatten(1, 2), weights.flatten(1, 2), residual)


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
