"""Pictures as tensors, and a network's results as arrays."""

import numpy as np
import torch
from torch import Tensor

from confvfi.inference.engine import Fields
from confvfi.media.picture import Picture
from confvfi.models.config import Geometry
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


def to_fields(synthesis: Synthesis, geometry: Geometry) -> Fields:
    offsets, weights, residual, softness, _ = synthesis
    softness = torch.zeros_like(weights[:, :1]) if softness is None else softness
    maps = torch.cat([offsets.flatten(1, 2), weights, residual, softness], 1)
    return Fields(maps[0].float().cpu().numpy(), cell_size(synthesis, geometry))
