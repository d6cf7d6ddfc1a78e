"""Between full-size YUV planes and the padded working image that a network reads."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.config import Geometry
from confvfi.models.synthesis import Synthesis, enlarge, synthesise


class Planes(NamedTuple):
    """A batch of pictures with samples from 0 to 1."""

    luma: Tensor  # batch, 1, height, width
    chroma: Tensor  # batch, 2, and a size that may be subsampled

    @property
    def subsampling(self) -> tuple[int, int]:
        (rows, columns), (height, width) = self.chroma.shape[-2:], self.luma.shape[-2:]
        return -(-int(height) // int(rows)), -(-int(width) // int(columns))


def working_image(planes: Planes, geometry: Geometry) -> Tensor:
    """Shrink by averaging, then repeat the border up to a size that the pyramids divide."""
    shrink, height, width = geometry
    luma = F.avg_pool2d(planes.luma, shrink, ceil_mode=True) if shrink > 1 else planes.luma
    chroma = F.interpolate(planes.chroma, luma.shape[-2:], mode="bilinear")
    return padded(torch.cat([luma, chroma], 1), height, width)


def padded(image: Tensor, height: int, width: int) -> Tensor:
    padding = (0, width - int(image.shape[-1]), 0, height - int(image.shape[-2]))
    return F.pad(image, padding, mode="replicate")


def cell_size(synthesis: Synthesis, geometry: Geometry) -> int:
    """How many luma samples one cell of the synthesis grid spans, each way."""
    return geometry.shrink * geometry.width // synthesis.weights.shape[-1]


def render(
    synthesis: Synthesis, before: Planes, after: Planes, geometry: Geometry, cubic: bool
) -> Planes:
    cell = float(cell_size(synthesis, geometry))
    rows, columns = before.subsampling
    luma = synthesise(synthesis, before.luma, after.luma, cubic, (cell, cell), slice(0, 1))
    if synthesis.softness is not None:
        softness = enlarge(synthesis.softness, cell)[..., : luma.shape[-2], : luma.shape[-1]]
        luma = torch.lerp(luma, blur(luma), softness)
    chroma_cell = cell / rows, cell / columns
    chroma = synthesise(synthesis, before.chroma, after.chroma, cubic, chroma_cell, slice(1, 3))
    return Planes(luma, chroma)


def blur(luma: Tensor) -> Tensor:
    wide = F.pad(luma, (1, 1, 1, 1), mode="replicate")
    rows = wide[..., :-2] + 2 * wide[..., 1:-1] + wide[..., 2:]
    return (rows[..., :-2, :] + 2 * rows[..., 1:-1, :] + rows[..., 2:, :]) / 16
