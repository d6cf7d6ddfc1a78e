"""How every model describes a new frame: weighted samples of two real frames, plus a residual."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Synthesis(NamedTuple):
    """Fields on a grid that may be coarser than the picture. Offsets are in cells of that grid.

    The first half of the taps read the frame before, the second half the frame after.
    """

    offsets: Tensor  # batch, tap, xy, height, width
    weights: Tensor  # batch, tap, height, width; sums to one over the taps
    residual: Tensor  # batch, YUV, height, width
    softness: Tensor | None = None  # batch, 1, ...; blurs the luma, or sharpens it when negative
    earlier_flow: Tensor | None = None  # to the frame before both; not part of the picture


def warp(image: Tensor, flow: Tensor, cubic: bool = False) -> Tensor:
    """Read `image` at each pixel plus its flow, repeating the border."""
    height, width = image.shape[-2:]
    # Half precision cannot address single pixels of a large picture.
    columns = torch.arange(width, dtype=flow.dtype, device=flow.device)
    rows = torch.arange(height, dtype=flow.dtype, device=flow.device)[:, None]
    x = flow[:, 0] * (2 / width) + ((2 * columns + 1) / width - 1)
    y = flow[:, 1] * (2 / height) + ((2 * rows + 1) / height - 1)
    mode = "bicubic" if cubic else "bilinear"
    return F.grid_sample(image.to(flow.dtype), torch.stack([x, y], -1), mode, "border", False)


def enlarge(field: Tensor, factor: float | tuple[float, float]) -> Tensor:
    if factor in (1, (1, 1)):
        return field
    enlarged: Tensor = F.interpolate(field, scale_factor=factor, mode="bilinear")
    return enlarged


def synthesise(
    synthesis: Synthesis,
    before: Tensor,
    after: Tensor,
    cubic: bool = False,
    cell: tuple[float, float] = (1.0, 1.0),
    channels: slice = slice(None),
) -> Tensor:
    """Make the planes named by `channels`. One grid cell spans `cell` (rows, columns) of them."""
    height, width = before.shape[-2:]

    def fit(field: Tensor) -> Tensor:
        return enlarge(field, cell)[..., :height, :width]

    made = fit(synthesis.residual[:, channels])
    taps = synthesis.weights.shape[1]
    for tap in range(taps):
        x, y = synthesis.offsets[:, tap].unbind(1)
        field = fit(torch.stack([x * cell[1], y * cell[0], synthesis.weights[:, tap]], 1))
        source = before if tap < taps // 2 else after
        made = made + field[:, 2:] * warp(source, field[:, :2], cubic)
    return made
