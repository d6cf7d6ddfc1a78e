"""PMCRNet (Kong, Liu and Yang): motion and picture refined together, from coarse to fine."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from confvfi.models import trajectory
from confvfi.models.config import PMCRNetConfig
from confvfi.models.formulas import RESIDUAL_UNIT, centred
from confvfi.models.network import Encoded, Network, RelativeTimes, convolution, output_layer
from confvfi.models.synthesis import Synthesis, enlarge, synthesise, warp

SHORTCUT_GAIN = 0.7  # keeps a sum of two near unit size


class ChannelShuffle(nn.Module):
    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, features: Tensor) -> Tensor:
        return torch.unflatten(features, 1, (self.groups, -1)).transpose(1, 2).flatten(1, 2)


class LevelDecoder(nn.Module):
    """Figure 1's decoder: from one level, motion, a mask and a residual at the next finer one."""

    def __init__(self, inputs: int, width: int, coarser_width: int, config: PMCRNetConfig) -> None:
        super().__init__()
        self.entry = convolution(inputs, width)
        self.body = nn.ModuleList()
        for _ in range(config.depth):
            layer = convolution(width, width, groups=config.groups)
            self.body.append(layer.append(ChannelShuffle(config.groups)))
        self.shortcuts = config.trajectory
        if config.trajectory:
            self.cues = nn.Conv2d(trajectory.CUE_CHANNELS, width, 2, stride=2)
            if coarser_width:
                self.carry = nn.Conv2d(coarser_width, width, 1)
        # The motion update, a mask and a residual; with a trajectory, softness too.
        outputs = trajectory.UPDATE_CHANNELS + 5 if config.trajectory else 8
        self.output = output_layer(width, outputs)

    def forward(
        self, inputs: Tensor, cues: Tensor | None = None, coarser: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The outputs, and the features that they were made from."""
        features = self.entry(inputs)
        if cues is not None:
            features = features + self.cues(cues)
        if coarser is not None:
            carried = F.interpolate(self.carry(coarser), scale_factor=2.0)
            features = features + carried.to(features.dtype)
        for layer in self.body:
            changed = layer(features)
            features = SHORTCUT_GAIN * (features + changed) if self.shortcuts else changed
        return self.output(features), features


class PMCRNet(Network):
    """The network. An encoded frame is its image from level 0 down, then its features from 1."""

    config: PMCRNetConfig

    def __init__(self, config: PMCRNetConfig) -> None:
        super().__init__()
        self.config = config
        self.motion_channels = trajectory.PATH_CHANNELS if config.trajectory else 4
        self.encoder = nn.ModuleList(
            nn.Sequential(convolution(inputs, outputs, stride=2), convolution(outputs, outputs))
            for inputs, outputs in pairwise((3, *config.encoder_widths))
        )
        self.decoders = nn.ModuleList()
        widths = pairwise((0, *config.decoder_widths))
        for features, (coarser, width) in zip(config.encoder_widths[::-1], widths, strict=False):
            context = self.motion_channels + 1 + 3 + 3 if coarser else 0
            inputs = config.compared_frames * features + context + 2 * config.trajectory
            self.decoders.append(LevelDecoder(inputs, width, coarser, config))

    def encode(self, image: Tensor) -> Encoded:
        images, features = [image], [centred(image)]
        for _ in range(self.config.levels - 1):
            images.append(F.avg_pool2d(images[-1], 2))
        for block in self.encoder:
            features.append(block(features[-1]))
        return images + features[1:]

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        frames, levels = (before, after, earlier), self.config.levels
        batch, _, height, width = before[levels - 1].shape
        motion = before[0].new_zeros(batch, self.motion_channels, height, width)
        features = None
        estimates: list[Synthesis] = []
        for level, decoder in zip(range(levels, 0, -1), self.decoders, strict=False):
            inputs = [frame[levels - 1 + level] for frame in frames[: self.config.compared_frames]]
            if estimates:  # equation 2; the first decoder is equation 1
                last = estimates[-1]
                inputs = list(map(warp, inputs, self._flows(motion, timing)))
                picture = synthesise(last, before[level], after[level])  # equations 3 and 4
                mask = last.weights[:, :1]
                inputs += [motion / 2, mask, last.residual / RESIDUAL_UNIT, centred(picture)]
                motion = enlarge(2 * motion, 2.0)
            if self.config.trajectory:
                lumas = [frame[self.config.match_level(level)][:, :1] for frame in frames]
                evidence = trajectory.match(lumas, motion, timing)
                inputs.append(timing.planes(inputs[0]))
                outputs, features = decoder(torch.cat(inputs, 1), evidence.cues, features)
                update, mask, residual, softness = _split(outputs, 1, 3, 1)
                motion = trajectory.advance(motion, evidence, update, timing)
                doubt = evidence.picture_doubt
                finest = level == self.config.finest_level
                soft = softness * doubt.sqrt() if finest else None
                estimate = self._estimate(motion, mask, residual * doubt, soft, timing)
            else:
                update, mask, residual = _split(decoder(torch.cat(inputs, 1))[0], 1, 3)
                motion = motion + update
                estimate = self._estimate(motion, mask, residual, None, timing)
            estimates.append(estimate)
        return estimates

    def _flows(self, motion: Tensor, timing: RelativeTimes) -> list[Tensor]:
        if self.config.trajectory:
            return trajectory.path_flows(motion, timing)
        # The published flows are for the midpoint; other times lie on the same line.
        return [motion[:, :2] * 2 * timing.t, motion[:, 2:] * 2 * (1 - timing.t)]

    def _estimate(
        self,
        motion: Tensor,
        mask: Tensor,
        residual: Tensor,
        softness: Tensor | None,
        timing: RelativeTimes,
    ) -> Synthesis:
        flows = self._flows(motion, timing)
        mask = torch.sigmoid(mask + timing.blend_prior)
        weights = torch.cat([mask, 1 - mask], 1)
        offsets = torch.stack(flows[:2], 1)
        return Synthesis(offsets, weights, residual * RESIDUAL_UNIT, softness, *flows[2:])


def _split(outputs: Tensor, *last_sizes: int) -> tuple[Tensor, ...]:
    """In full precision, which motion needs."""
    exact = outputs.to(torch.float32, memory_format=torch.contiguous_format)
    return torch.split(exact, [outputs.shape[1] - sum(last_sizes), *last_sizes], 1)
