"""A decoder's output layer in the form that convolution libraries run fastest."""

import torch
import torch.nn.functional as F
from torch import nn

from confvfi.inference.engine import PHASE_CHANNELS


def as_convolution(layer: nn.ConvTranspose2d) -> nn.Conv2d:
    """A 4x4 transposed convolution of stride 2, as a 2x2 one with a group of channels per phase.

    Output (y, x) is in cell ((y + 1) // 2, (x + 1) // 2), group 2 ((y + 1) % 2) + (x + 1) % 2.
    """
    assert layer.bias is not None
    spare = PHASE_CHANNELS - layer.out_channels
    weight = F.pad(layer.weight.detach().transpose(0, 1), (0, 0, 0, 0, 0, 0, 0, spare))
    phases = [weight[..., y::2, x::2].flip(2, 3) for y in range(2) for x in range(2)]
    convolution = nn.Conv2d(layer.in_channels, 4 * PHASE_CHANNELS, 2, padding=1)
    convolution.weight = nn.Parameter(torch.cat(phases))
    convolution.bias = nn.Parameter(F.pad(layer.bias.detach(), (0, spare)).repeat(4))
    return convolution
