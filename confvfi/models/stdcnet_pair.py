"""The guided STDC-Net over two frames, as `stdcnet` checkpoints of format 1 hold it."""

import torch
from torch import Tensor

from confvfi.models.config import STDCNetConfig
from confvfi.models.formulas import RESIDUAL_UNIT, centred
from confvfi.models.network import Encoded, RelativeTimes
from confvfi.models.pmcrnet import PMCRNet
from confvfi.models.stdcnet import STDCNet, tap_weights
from confvfi.models.stdcnet_guided import motion_gate
from confvfi.models.synthesis import Synthesis, warp

_INPUT_CHANNELS = 16
_MASK_OUTPUTS = 5  # a residual and softness share the masks' head


class PairSTDCNet(STDCNet):
    def __init__(self, config: STDCNetConfig) -> None:
        super().__init__(config, _INPUT_CHANNELS, _MASK_OUTPUTS)
        assert config.guide is not None
        self.guide = PMCRNet(config.guide)

    def encode(self, image: Tensor) -> Encoded:
        return self.guide.encode(image)

    def decode(
        self, before: Encoded, after: Encoded, earlier: Encoded, timing: RelativeTimes
    ) -> list[Synthesis]:
        guess = self.guide.decode(before, after, earlier, timing)[-1]
        assert guess.softness is not None
        heads = self._predict(_aligned_inputs(guess, before[0], after[0], earlier[0], timing))
        doubt = motion_gate(before[0], after[0], 1e-4)
        offsets = guess.offsets[:, :, None] + self._tap_offsets(heads) * doubt[:, None, None]
        weights = tap_weights(heads, torch.log(guess.weights[:, :, None] + 1e-3))
        residual, softness = (heads["masks"][:, :, 1:].mean(1) * doubt).split([3, 1], 1)
        residual = guess.residual + residual * RESIDUAL_UNIT
        return [Synthesis(offsets.flatten(1, 2), weights, residual, guess.softness + softness)]


def _aligned_inputs(
    guess: Synthesis, before: Tensor, after: Tensor, earlier: Tensor, timing: RelativeTimes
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
