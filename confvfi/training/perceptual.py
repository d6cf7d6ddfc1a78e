"""Loss terms for how a new frame looks. A distance between pixels alone rewards blur."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.detail import DETAIL_FILTER
from confvfi.models.lpips import Lpips
from confvfi.models.network import has_bfloat16
from confvfi.training.augmentation import crop
from confvfi.training.batches import Batch
from confvfi.training.recipes import Recipe
from confvfi.training.rng import BatchRng

_DETAIL_FLOOR = 2e-6  # about what rounding to 8 bits adds
_PREDICTION_WEIGHT = 0.1  # a guess is less sure, and some blur hides its errors
_LPIPS_FLOOR = 0.03


class PerceptualLoss:
    """The weighted sum of the detail term and the LPIPS term, both on luma."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self._recipe = recipe
        self._filter = torch.from_numpy(DETAIL_FILTER).to(device)[None, None]
        self.lpips = Lpips().to(device) if recipe.lpips_weight else None
        if self.lpips and has_bfloat16(device):
            self.lpips.stages.bfloat16()
        self._window = round(recipe.lpips_window * recipe.crops[0][0])

    def __call__(self, luma: Tensor, batch: Batch) -> Tensor:
        loss = luma.new_zeros(())
        rounded = luma + ((255 * luma).round() / 255 - luma).detach()
        if self._recipe.detail_weight:
            loss = loss + self._recipe.detail_weight * self._detail_term(rounded, batch)
        if self.lpips:
            loss = loss + self._recipe.lpips_weight * self._lpips_term(self.lpips, rounded, batch)
        return loss

    def detail(self, luma: Tensor) -> Tensor:
        return F.conv2d(luma, self._filter).square().mean((1, 2, 3)) + _DETAIL_FLOOR

    def _detail_term(self, luma: Tensor, batch: Batch) -> Tensor:
        """Against the real frames, not the target: after a codec, they are what a viewer sees."""
        t = batch.timing.t.flatten()
        before, after = (self.detail(batch.frame(index).luma) for index in range(2))
        ratio = self.detail(luma) / before.lerp(after, t.clamp(max=1))
        error = F.smooth_l1_loss(ratio.log(), torch.zeros_like(t), reduction="none", beta=0.2)
        return (error * torch.where(t > 1, _PREDICTION_WEIGHT, 1)).mean()

    def _lpips_term(self, lpips: Lpips, luma: Tensor, batch: Batch) -> Tensor:
        """Interpolations of real motion, which stand last in a batch, are chosen first."""
        predicted = (batch.timing.t.flatten() > 1).flip(0).to(torch.uint8)
        count = math.ceil(self._recipe.lpips_share * len(luma))
        chosen = len(luma) - 1 - predicted.argsort(stable=True)[:count]
        pairs = torch.stack([luma[chosen], batch.target.luma[chosen]], 1)
        # A window at random, or the network would learn where VGG16's pooling cells lie.
        window = min(self._window, luma.shape[-1])
        made, truth = crop(pairs, window, BatchRng(count, luma.device)).unbind(1)
        distances: Tensor = lpips(made, truth, self._recipe.lpips_stages)
        return (distances + _LPIPS_FLOOR).log().mean()
