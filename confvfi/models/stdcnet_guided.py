"""The shipped STDC-Net: 3D features over three aligned frames, and kernels at full size."""

import math
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from confvfi.models.config import STDCNetConfig
from confvfi.models.folding import fold, unfold
from confvfi.models.formulas import RESIDUAL_UNIT, centred
from confvfi.models.network import Encoded, Network, RelativeTimes, convolution, output_layer
from confvfi.models.planes import blur, padded
from confvfi.models.pmcrnet import PMCRNet
from confvfi.models.stdcnet import FeatureLearning, tap_grid
from confvfi.models.synthesis import Synthesis, enlarge, warp

_FRAMES = 3
_INPUT_CHANNELS = 3 * 7 + 6
_GATES = 5
_STILL = 4e-6  # half an 8-bit level, squared
_TILE, _OVERLAP = 256, 16  # a CPU refines a picture in tiles, which stay in its cache


class GuidedSTDCNet(Network):
    """A PMCRNet, the guide, finds the motion on a shrunk picture. The rest works at full size.

    An encoded frame is its image, then what the guide has made of it.
    """

    config: STDCNetConfig

    def __init__(self, config: STDCNetConfig) -> None:
        super().__init__()
        assert config.guide is not None
        self.config, self.guide = config, PMCRNet(config.guide)
        embedded, width = _FRAMES * config.embedding_width, config.head_width
        self.embedding = nn.Sequential(
            nn.Conv2d(_INPUT_CHANNELS, embedded, 4, 2, 1), nn.PReLU(embedded)
        )
        self.features = FeatureLearning(config)
        self.context = nn.Conv2d(_FRAMES * config.widths[0], embedded, 1)
        taps = 2 * config.kernel**2
        self._outputs = [2 * taps, taps, 1, _GATES, 3, 1]
        self.head = nn.Sequential(
            convolution(embedded, width),
            convolution(width, width),
            output_layer(width, sum(self._outputs)),
        )

    def encode(self, image: Tensor) -> Encoded:
        shrink, *size = self.guide.config.geometry(*image.shape[-2:])
        small = F.avg_pool2d(image, shrink, ceil_mode=True)
        return [image, *self.guide.encode(padded(small, *size))]

    def guess(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> Synthesis:
        """The guide's estimate at full size, which is the result without this network's layers."""
        small = self.guide.decode(before[1:], after[1:], earlier[1:], timing)[-1]
        assert small.softness is not None
        assert small.earlier_flow is not None
        height, width = before[0].shape[-2:]
        cell = self.guide.config.geometry(height, width).shrink
        cell *= before[1].shape[-1] // small.weights.shape[-1]
        flows, earlier_flow = cell * small.offsets.flatten(1, 2), cell * small.earlier_flow
        fields = flows, small.weights, small.residual, small.softness, earlier_flow
        offsets, *rest = (enlarge(field, float(cell))[..., :height, :width] for field in fields)
        return Synthesis(offsets.unflatten(1, (2, 2)), *rest)

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        guess = self.guess(before, after, earlier, timing)
        assert guess.earlier_flow is not None
        lumas = [frame[0][:, :1] for frame in (before, after, earlier)]
        flows = [*guess.offsets.detach().unbind(1), guess.earlier_flow.detach()]
        aligned = [warp(luma, flow, cubic=True) for luma, flow in zip(lumas, flows, strict=True)]
        frames = torch.cat(lumas, 1), torch.cat(aligned, 1)
        height, width = lumas[0].shape[-2:]
        if lumas[0].is_cuda or max(height, width) <= _TILE + 2 * _OVERLAP:
            return [self._refine(guess, *frames, timing)]

        whole: list[Tensor] = []
        for corner in product(range(0, height, _TILE), range(0, width, _TILE)):
            rows, columns = (slice(max(at - _OVERLAP, 0), at + _TILE + _OVERLAP) for at in corner)
            tile = [field[..., rows, columns] for field in (*frames, *guess) if field is not None]
            made = self._refine(Synthesis(*tile[2:]), tile[0], tile[1], timing)
            fields = [field for field in made if field is not None]
            whole = whole or [field.new_empty(*field.shape[:-2], height, width) for field in fields]
            top, left = corner
            for target, field in zip(whole, fields, strict=True):
                inside = field[..., top - rows.start :, left - columns.start :]
                target[..., top : top + _TILE, left : left + _TILE] = inside[..., :_TILE, :_TILE]
        return [Synthesis(*whole)]

    def _refine(
        self, guess: Synthesis, lumas: Tensor, aligned: Tensor, timing: RelativeTimes
    ) -> Synthesis:
        assert guess.softness is not None
        inputs, parts = _network_inputs(guess, lumas, aligned, timing)
        embedded = self.embedding(inputs)
        context = self.context(fold(self.features(unfold(embedded, _FRAMES))))
        outputs = self.head(embedded + F.interpolate(context, scale_factor=2.0).to(embedded.dtype))
        moving = motion_gate(lumas[:, :1], lumas[:, 1:2], _STILL)
        outputs = outputs.contiguous().float() * moving
        shifts, weights, mask, gates, residual, softness = outputs.split(self._outputs, 1)

        grid = tap_grid(self.config, outputs.device) * moving[:, None, None]
        offsets = guess.offsets[:, :, None] + grid + shifts.unflatten(1, (2, -1, 2))
        mask = torch.sigmoid(torch.logit(guess.weights[:, :1], 1e-3) + 4 * mask)
        # Taps may weigh less than nothing, so that a kernel can sharpen.
        weights = weights.unflatten(1, (2, -1))
        weights = weights - (weights.mean(2, keepdim=True) - 1 / weights.shape[2])
        weights = weights * torch.stack([mask, 1 - mask], 1)
        luma = (gates * parts).sum(1, keepdim=True)
        residual = guess.residual + RESIDUAL_UNIT / 4 * residual + F.pad(luma, (0, 0, 0, 0, 0, 2))
        softness = guess.softness + softness
        return Synthesis(offsets.flatten(1, 2), weights.flatten(1, 2), residual, softness)


def motion_gate(before: Tensor, after: Tensor, floor: float) -> Tensor:
    """From 0 where nothing changed nearby, and the picture must stand, to 1."""
    change = F.avg_pool2d((after[:, :1] - before[:, :1]).square(), 4)
    change = enlarge(F.avg_pool2d(change, 5, 1, 2), 4.0)
    return (change / (change + floor)).sqrt()


@torch.no_grad()
def _network_inputs(
    guess: Synthesis, lumas: Tensor, warped: Tensor, timing: RelativeTimes
) -> tuple[Tensor, Tensor]:
    """What the network reads of each aligned frame, and the parts that it may add to the luma."""
    assert guess.earlier_flow is not None
    assert guess.softness is not None
    flows, mask = [*guess.offsets.unbind(1), guess.earlier_flow], guess.weights[:, :1]
    aligned = list(warped.split(1, 1))
    luma = torch.lerp(aligned[1], aligned[0], mask)
    aligned[2] = torch.lerp(luma, aligned[2], timing.has_earlier)
    details = [frame - blur(frame) for frame in aligned]
    inputs = [centred(luma), 2 * mask - 1, timing.planes(luma), guess.softness]
    inputs.append(torch.asinh(64 * guess.residual[:, :1]))
    for real, flow, frame, detail in zip(lumas.split(1, 1), flows, aligned, details, strict=True):
        differences = [96 * (frame - luma), 192 * detail, 32 * (real - luma), flow]
        # Sampling between pixels loses detail, and most of it half way.
        inputs += [torch.asinh(torch.cat(differences, 1)), torch.cos(2 * math.pi * flow)]
    smooth = blur(luma)
    parts = [*details, aligned[2] - luma, smooth - blur(smooth)]
    return torch.cat(inputs, 1).contiguous(memory_format=torch.channels_last), torch.cat(parts, 1)
