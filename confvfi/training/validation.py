"""Scoring on held-out footage while training goes on."""

from dataclasses import replace

import torch
from torch import Tensor

from confvfi.models.checkpoint import Quality
from confvfi.models.network import Network
from confvfi.models.planes import render
from confvfi.training.batches import draw_batch
from confvfi.training.clips import Clip
from confvfi.training.learner import estimate
from confvfi.training.recipes import Recipe
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RunCutter


class Validation:
    """The same untouched samples every time."""

    def __init__(self, clips: list[Clip], recipe: Recipe, device: torch.device) -> None:
        stretches, rounds = (48, 4) if device.type == "cuda" else (4, 2)
        reservoir = Reservoir(RunCutter(clips, recipe.tile, 0, rescale=False), stretches, device)
        reservoir.advance(stretches)
        reservoir.close()
        plain = replace(recipe, synthetic=False, prediction_share=0)
        torch.manual_seed(0)
        self._batches = [
            draw_batch(reservoir, plain, recipe.batch_size, *crop) for crop in recipe.crops * rounds
        ]

    @torch.no_grad()
    def score(self, network: Network) -> Quality:
        config = network.eval().config
        made, blended = [], []
        for batch in self._batches:
            before, after = batch.frame(0), batch.frame(1)
            synthesis = estimate(network, config, batch)[-1]
            picture = render(synthesis, before, after, batch.geometry(config), config.cubic)
            made.append(_psnr(picture.luma, batch.target.luma))
            blended.append(_psnr(before.luma.lerp(after.luma, batch.timing.t), batch.target.luma))
        network.train()
        psnr, blend = float(torch.cat(made).mean()), float(torch.cat(blended).mean())
        return Quality("held-out training clips", round(psnr, 3), round(psnr - blend, 3))


def _psnr(made: Tensor, truth: Tensor) -> Tensor:
    error = (made.mul(255).round().clamp(0, 255) / 255 - truth).square().mean((1, 2, 3))
    return -10 * error.clamp(min=1e-6).log10()
