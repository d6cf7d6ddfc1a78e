"""What cameras and codecs do to a call: other colours, flicker, noise and compression."""

import math

import torch
from torch import Tensor

from confvfi.training.dice import Dice

_COMPRESSED_SHARE = 0.12
_BLOCK = 8


def vary(frames: Tensor, dice: Dice) -> Tensor:
    """From (sample, frame, YUV, height, width) in 8-bit levels to the same between 0 and 1."""
    one = (1, 1, 1, 1)
    luma, chroma = frames[:, :, :1] - 128, frames[:, :, 1:] - 128
    luma = luma * dice.uniform(0.6, 1.1, *one) * (1 - 2.0 * dice.chance(0.1, *one))
    flicker = dice.normal(frames.shape[1], 1, 1, 1) * dice.chance(0.05, *one)
    luma = luma + dice.uniform(-16, 16, *one) + flicker
    chroma = torch.where(dice.chance(0.25, *one), chroma.flip(2), chroma)
    chroma = chroma * dice.uniform(0.5, 1.4, 1, 2, 1, 1) + 4 * dice.normal(1, 2, 1, 1)
    grain = dice.log_uniform(0.3, 3, *one) * dice.chance(0.12, *one)
    luma = luma + grain * torch.randn_like(luma)

    # Only the inputs: the target stays clean, so block edges are not learnt as motion.
    if count := round(_COMPRESSED_SHARE * dice.count):
        luma[-count:, :-1] = _compress(luma[-count:, :-1], Dice(count, dice.device))
    return (torch.cat([luma, chroma], 2) + 128).round().clamp(0, 255) / 255


def _compress(luma: Tensor, dice: Dice) -> Tensor:
    """Quantise the cosine transform of each block, as VP8 and H.264 do at a low bitrate."""
    steps = torch.arange(_BLOCK, device=luma.device, dtype=luma.dtype)
    basis = torch.cos(math.pi / _BLOCK * steps[:, None] * (steps + 0.5))
    basis = basis / basis.norm(dim=1, keepdim=True)
    transform = torch.kron(torch.eye(luma.shape[-1] // _BLOCK, device=luma.device), basis)
    quantum = dice.log_uniform(4, 28, 1, 1, 1, 1)
    levels = (transform @ luma @ transform.T / quantum).round()
    return transform.T @ (levels * quantum) @ transform
