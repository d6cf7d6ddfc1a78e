"""Scoring on held-out footage while training goes on."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from confvfi.models.checkpoint import Quality
from confvfi.models.network import Network
from confvfi.models.planes import render
from confvfi.training.batches import draw_batch
from confvfi.training.clips import Clip
from confvfi.training.learner import estimate
from confvfi.training.perceptual import PerceptualLoss
from confvfi.training.recipes import Recipe
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RunCutter

_SAMPLES = {"cuda": 512, "cpu": 192}


class Validation:
    """A fixed set of samples with no augmentation."""

    def __init__(self, clips: list[Clip], recipe: Recipe, device: torch.device) -> None:
        samples = min(_SAMPLES[device.type], 8 * recipe.steps * recipe.batch_size)
        stretches = 1 + samples // 12
        reservoir = Reservoir(RunCutter(clips, recipe.tile, 0, augment=False), stretches, device)
        reservoir.advance(stretches)
        reservoir.close()
        plain = replace(recipe, synthetic=False, prediction_share=0)
        rounds = math.ceil(samples / (recipe.batch_size * len(recipe.crops)))
        torch.manual_seed(0)
        self._batches = [
            draw_batch(reservoir, plain, recipe.batch_size, *crop) for crop in recipe.crops * rounds
        ]

    @torch.no_grad()
    def score(self, network: Network, perceptual: PerceptualLoss) -> Quality:
        config, lpips = network.eval().config, perceptual.lpips
        rows = []
        for batch in self._batches:
            before, after, truth = batch.frame(0), batch.frame(1), batch.target.luma
            synthesis = estimate(network, config, batch)[-1]
            made = render(synthesis, before, after, batch.geometry(config), config.cubic).luma
            blend = before.luma.lerp(after.luma, batch.timing.t)
            made, blend = (luma.mul(255).round().clamp(0, 255) / 255 for luma in (made, blend))
            detail = perceptual.detail(made) / perceptual.detail(truth)
            scores = [_psnr(made, truth), _psnr(blend, truth), detail]
            if lpips:
                scores.append(lpips(made[..., :64, :64], truth[..., :64, :64]))
            rows.append(torch.stack(scores, 1))
        network.train()
        psnr, blended, ratio, *distance = torch.cat(rows).mean(0).tolist()
        return Quality(
            "held-out training clips",
            round(psnr, 3),
            round(psnr - blended, 3),
            detail=round(ratio, 3),
            lpips=round(distance[0], 4) if distance else None,
        )


def _psnr(made: Tensor, truth: Tensor) -> Tensor:
    return -10 * (made - truth).square().mean((1, 2, 3)).clamp(min=1e-6).log10()
