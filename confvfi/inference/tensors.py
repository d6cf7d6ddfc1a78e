"""Pictures as tensors, and the two halves of a network's work on them."""

import numpy as np
import torch
from torch import Tensor

from confvfi.inference.engine import Fields
from confvfi.media.picture import Picture
from confvfi.models.planes import Planes, cell_size
from confvfi.models.synthesis import Synthesis


def to_planes(picture: Picture) -> Planes:
    luma, chroma = (
        torch.from_numpy(np.array([planes], np.float32)) / picture.peak
        for planes in (picture.planes[:1], picture.planes[1:])
    )
    return Planes(luma, chroma)


def to_levels(samples: Tensor, peak: int) -> Tensor:
    return (samples * peak).round().clamp(0, peak)


def to_fields(synthesis: Synthesis, width: int, shrink: int) -> Fields:
    offsets, weights, residual = (
        field[0].float().contiguous().cpu().numpy()
        for field in (synthesis.offsets, synthesis.weights, synthesis.residual)
    )
    return Fields(offsets, weights, residual, cell_size(weights.shape[-1], width, shrink))
