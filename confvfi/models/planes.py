"""Between full-size YUV planes and the padded working image that a network reads."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.config import SIZE_MULTIPLE
from confvfi.models.synthesis import Synthesis, synthesise


class Planes(NamedTuple):
    """A batch of pictures with samples from 0 to 1."""

    luma: Tensor  # batch, 1, height, width
    chroma: Tensor  # batch, 2, and a size that may be subsampled

    @property
    def subsampling(self) -> tuple[int, int]:
        (rows, columns), (height, width) = self.chroma.shape[-2:], self.luma.shape[-2:]
        return -(-int(height) // int(rows)), -(-int(width) // int(columns))


def working_size(length: int, shrink: int) -> int:
    return -(-length // (shrink * SIZE_MULTIPLE)) * SIZE_MULTIPLE


def working_image(planes: Planes, shrink: int) -> Tensor:
    """Shrink by averaging, then repeat the border up to a size that the pyramids divide."""
    height, width = (working_size(int(length), shrink) for length in planes.luma.shape[-2:])
    luma = F.avg_pool2d(planes.luma, shrink, ceil_mode=True) if shrink > 1 else planes.luma
    chroma = F.interpolate(planes.chroma, luma.shape[-2:], mode="bilinear")
    padding = (0, width - int(luma.shape[-1]), 0, height - int(luma.shape[-2]))
    return F.pad(torch.cat([luma, chroma], 1), padding, mode="replicate")


def cell_size(synthesis_width: int, picture_width: int, shrink: int) -> int:
    """How many luma samples one cell of a synthesis grid spans, each way."""
    return shrink * working_size(picture_width, shrink) // synthesis_width


def render(synthesis: Synthesis, before: Planes, after: Planes, shrink: int, cubic: bool) -> Planes:
    cell = float(cell_size(synthesis.weights.shape[-1], before.luma.shape[-1], shrink))
    rows, columns = before.subsampling
    chroma_cell = cell / rows, cell / columns
    return Planes(
        synthesise(synthesis, before.luma, after.luma, cubic, (cell, cell), slice(0, 1)),
        synthesise(synthesis, before.chroma, after.chroma, cubic, chroma_cell, slice(1, 3)),
    )
