"""Reconstruction losses: how far a network's estimates are from the true frame."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.config import Config
from confvfi.models.planes import Planes, working_image
from confvfi.models.synthesis import Synthesis, synthesise, warp
from confvfi.training.batches import Batch

Distance = Callable[[Planes, Planes], Tensor]

_CENSUS_WINDOW = 7


def log_mse(made: Planes, truth: Planes) -> Tensor:
    """PSNR as a loss: a calm face counts as much as a waving hand. It levels off near 50 dB."""
    luma, chroma = ((a - b).square().mean((1, 2, 3)) for a, b in zip(made, truth, strict=True))
    return torch.log(luma + 0.5 * chroma + 1e-5).mean()


def l1(made: Planes, truth: Planes) -> Tensor:
    return _mean_over_channels(torch.abs, made, truth)


def charbonnier_census(made: Planes, truth: Planes) -> Tensor:
    """PMCRNet's equation 5."""
    charbonnier = _mean_over_channels(lambda error: (error.square() + 1e-6).sqrt(), made, truth)
    mismatch = (_census(made.luma) - _census(truth.luma)).square()
    return charbonnier + (mismatch / (0.1 + mismatch)).mean()


DISTANCES: dict[str, Distance] = {
    "log-mse": log_mse,
    "l1": l1,
    "charbonnier-census": charbonnier_census,
}


def coarse_loss(
    estimates: list[Synthesis], batch: Batch, config: Config, distance: Distance
) -> Tensor:
    """The sum in PMCRNet's equation 6, and a term that teaches the path to the earlier frame."""
    geometry = batch.geometry(config)
    images = torch.cat(
        [working_image(batch.inputs, geometry), working_image(batch.target, geometry)]
    )
    loss = images.new_zeros(())
    for estimate in estimates[:-1]:
        factor = geometry.width // estimate.weights.shape[-1]
        before, after, earlier, truth = F.avg_pool2d(images, factor).chunk(4)
        loss = loss + distance(_planes(synthesise(estimate, before, after)), _planes(truth))
        if estimate.earlier_flow is not None:
            past = torch.lerp(truth, warp(earlier, estimate.earlier_flow), batch.timing.has_earlier)
            loss = loss + distance(_planes(past), _planes(truth)) / 2
    return loss


def _planes(image: Tensor) -> Planes:
    return Planes(image[:, :1], image[:, 1:])


def _mean_over_channels(penalty: Callable[[Tensor], Tensor], made: Planes, truth: Planes) -> Tensor:
    luma, chroma = (penalty(a - b).mean() for a, b in zip(made, truth, strict=True))
    return (luma + 2 * chroma) / 3


def _census(luma: Tensor) -> Tensor:
    """Each pixel's soft order against its neighbours, leaving out the border."""
    patches = F.unfold(luma, _CENSUS_WINDOW)
    differences = patches - patches[:, _CENSUS_WINDOW**2 // 2, None]
    return differences / (0.81 + differences.square()).sqrt()
