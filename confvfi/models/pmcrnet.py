"""PMCRNet (Kong, Liu and Yang): motion and picture refined together, from coarse to fine."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from confvfi.models import trajectory
from confvfi.models.config import PMCRNetConfig
from confvfi.models.network import Encoded, Network, Timing, centred, convolution, output_layer
from confvfi.models.synthesis import Synthesis, enlarge, synthesise, warp

LEVELS = 4
RESIDUAL_UNIT = 1 / 32  # residuals are a few grey levels; the decoders work near unit size


class ChannelShuffle(nn.Module):
    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, features: Tensor) -> Tensor:
        return features.unflatten(1, (self.groups, -1)).transpose(1, 2).flatten(1, 2)


class Decoder(nn.Module):
    """Reads one level and writes a motion update, a mask and a residual at the next finer one."""

    def __init__(self, inputs: int, width: int, config: PMCRNetConfig) -> None:
        super().__init__()
        self.entry = convolution(inputs, width)
        self.body = nn.Sequential()
        for _ in range(config.depth):
            self.body.append(convolution(width, width, groups=config.groups))
            if config.groups > 1:
                self.body.append(ChannelShuffle(config.groups))
        if config.trajectory:
            self.evidence = nn.Conv2d(trajectory.EVIDENCE_CHANNELS, width, 2, stride=2)
        self.output = output_layer(
            width, (trajectory.UPDATE_CHANNELS if config.trajectory else 4) + 4
        )

    def forward(self, inputs: Tensor, evidence: Tensor | None) -> Tensor:
        features = self.entry(inputs)
        if evidence is not None:
            features = features + self.evidence(evidence)
        outputs: Tensor = self.output(self.body(features))
        return outputs.float()


class PMCRNet(Network):
    """An encoded frame is its image at levels 0-3, then its features at levels 1-4."""

    config: PMCRNetConfig

    def __init__(self, config: PMCRNetConfig) -> None:
        super().__init__()
        self.config = config
        self.motion_channels = trajectory.PATH_CHANNELS if config.trajectory else 4
        self.encoder = nn.ModuleList(
            nn.Sequential(convolution(inputs, outputs, stride=2), convolution(outputs, outputs))
            for inputs, outputs in pairwise((3, *config.encoder_widths))
        )
        frames, time_planes = (3, 2) if config.trajectory else (2, 0)
        self.decoders = nn.ModuleList()
        for features, width in zip(
            config.encoder_widths[::-1], config.decoder_widths, strict=False
        ):
            context = self.motion_channels + 1 + 3 + 3 if self.decoders else 0
            self.decoders.append(Decoder(frames * features + time_planes + context, width, config))

    def encode(self, image: Tensor) -> Encoded:
        images, features = [image], [centred(image)]
        for _ in range(LEVELS - 1):
            images.append(F.avg_pool2d(images[-1], 2))
        for block in self.encoder:
            features.append(block(features[-1]))
        return images + features[1:]

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: Timing
    ) -> list[Synthesis]:
        frames = [before, after, earlier] if self.config.trajectory else [before, after]
        coarsest = before[LEVELS - 1]
        motion = coarsest.new_zeros(coarsest.shape[0], self.motion_channels, *coarsest.shape[2:])
        estimates: list[Synthesis] = []
        for level, decoder in zip(range(LEVELS, 0, -1), self.decoders, strict=False):
            inputs = [frame[LEVELS - 1 + level] for frame in frames]
            if estimates:  # equation 2; the first decoder is equation 1
                last = estimates[-1]
                inputs = list(map(warp, inputs, self._flows(motion, timing)))
                picture = synthesise(last, before[level], after[level])  # equations 3 and 4
                mask = last.weights[:, :1]
                inputs += [motion / 2, mask, last.residual / RESIDUAL_UNIT, centred(picture)]
                motion = enlarge(2 * motion, 2.0)
            if self.config.trajectory:
                finer = max(level - self.config.match_octaves, 0)
                evidence = trajectory.match([f[finer][:, :1] for f in frames], motion, timing)
                outputs = decoder(torch.cat([*inputs, timing.planes(inputs[0])], 1), evidence)
                motion = trajectory.advance(motion, evidence, outputs[:, :-4], timing)
            else:
                outputs = decoder(torch.cat(inputs, 1), None)
                motion = motion + outputs[:, :-4]
            estimates.append(self._estimate(motion, outputs[:, -4:], timing))
        return estimates

    def _flows(self, motion: Tensor, timing: Timing) -> list[Tensor]:
        if self.config.trajectory:
            return trajectory.path_flows(motion, timing)
        # The published flows are for the midpoint; other times lie on the same line.
        return [motion[:, :2] * 2 * timing.t, motion[:, 2:] * 2 * (1 - timing.t)]

    def _estimate(self, motion: Tensor, blend: Tensor, timing: Timing) -> Synthesis:
        flows = self._flows(motion, timing)
        mask = torch.sigmoid(blend[:, :1] + timing.blend_prior)
        weights = torch.cat([mask, 1 - mask], 1)
        return Synthesis(
            torch.stack(flows[:2], 1), weights, blend[:, 1:] * RESIDUAL_UNIT, *flows[2:]
        )
