"""Photometric augmentation: other colours, flicker and sensor noise."""

import torch
from torch import Tensor

from confvfi.training.rng import BatchRng


def jitter(frames: Tensor, rng: BatchRng) -> Tensor:
    """From (sample, frame, YUV, height, width) in 8-bit levels to the same between 0 and 1."""
    one = (1, 1, 1, 1)
    luma, chroma = frames[:, :, :1] - 128, frames[:, :, 1:] - 128
    # Rounding again adds noise that no call has, so most samples keep their contrast.
    contrast = torch.where(rng.chance(0.3, *one), rng.uniform(0.6, 1.2, *one), 1)
    luma = luma * contrast * (1 - 2.0 * rng.chance(0.1, *one))
    flicker = rng.normal(frames.shape[1], 1, 1, 1) * rng.chance(0.05, *one)
    luma = luma + rng.uniform(-16, 16, *one).round() + flicker
    chroma = torch.where(rng.chance(0.25, *one), chroma.flip(2), chroma)
    chroma = chroma * rng.uniform(0.5, 1.4, 1, 2, 1, 1) + 4 * rng.normal(1, 2, 1, 1)
    grain = rng.log_uniform(0.3, 3, *one) * rng.chance(0.12, *one)
    luma = luma + grain * torch.randn_like(luma)
    return torch.cat([luma, chroma], 2).add_(128).round_().clamp_(0, 255).div_(255)
