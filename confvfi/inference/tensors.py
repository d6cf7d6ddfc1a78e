"""Pictures as tensors, and a network's results as arrays."""

import numpy as np
import torch
from torch import Tensor

from confvfi.inference.fields import Fields, map_indices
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
    """With a spare map behind the last, since the CPU's kernels read a little past the end."""
    offsets, weights, residual, softness, _ = synthesis
    index = map_indices(weights.shape[1])
    maps = weights.new_empty(index.end + 1, *weights.shape[2:], dtype=torch.float32)
    maps[: index.weights] = offsets[0].flatten(0, 1)
    maps[index.weights : index.residual] = weights[0]
    maps[index.residual : index.softness] = residual[0]
    maps[index.softness] = 0 if softness is None else softness[0, 0]
    return Fields(maps.cpu().numpy()[:-1], cell_size(synthesis, geometry))
