"""Training recipes. Free of torch."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from confvfi.errors import ConfvfiError


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Hyperparameters. A field that a saved state lacks takes its default when the run resumes."""

    loss: Literal["log-mse", "charbonnier-census", "l1"] = "log-mse"
    detail_weight: float = 0.0
    """Of the term that keeps as much fine detail in a new frame as the real ones have."""
    lpips_weight: float = 0.0
    """Of the perceptual term, which needs the `lpips` extra."""
    lpips_share: float = 0.5
    """Of a batch's samples, and `lpips_window` of a crop's side: VGG16 is costly."""
    lpips_window: float = 2 / 3
    lpips_stages: int = 5
    """Of VGG16. In a short run, the first three teach the larger models more than all five."""
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: float = 2e-3
    final_learning_rate: float = 0.0
    warm_up: float = 0.02
    """The share of training over which the learning rate rises from zero."""
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.03
    steps: int
    batch_size: int = 64
    """Over all processes together."""
    crops: tuple[tuple[int, int], ...] = ((160, 1), (160, 2))
    """(working size, shrink factor), taken in turn."""
    any_time: bool = True
    """Draw gaps of any length and any t, with an earlier frame. Otherwise plain triplets."""
    prediction_share: float = 0.4
    """The share of samples with real motion whose target lies after both real frames."""
    synthetic: bool = True
    """Add camera motion, moving cut-outs, overlays, colour changes and noise."""
    compressed_share: float = 0.0
    """Of the samples, up to a half: those whose real frames have been through VP8 or H.264."""
    freeze_guide: bool = True
    guide_rate_share: float = 1.0
    """Of the learning rate, for a guide that is not frozen."""
    quarter_turns: bool = True
    coarse_weight: float = 0.1
    """Of the losses at coarser levels. It falls to zero over the first quarter of training."""

    @property
    def tile(self) -> int:
        return max(size * shrink for size, shrink in self.crops)

    def learning_rate_at(self, progress: float) -> float:
        cosine = (1 + math.cos(math.pi * progress)) / 2
        rate = self.final_learning_rate + (self.learning_rate - self.final_learning_rate) * cosine
        return rate * min(1.0, (progress + 1e-4) / self.warm_up) if self.warm_up else rate

    def coarse_weight_at(self, progress: float) -> float:
        return self.coarse_weight * max(0.0, 1 - 4 * progress)

    def for_cpu(self) -> "Recipe":
        """Small batches of small crops: a CPU learns more from many cheap steps."""
        if not self.any_time:
            return self
        crops = tuple((min(96, 192 // shrink), shrink) for _, shrink in self.crops)
        return replace(self, batch_size=16, crops=crops, learning_rate=self.learning_rate / 2)

    def for_fine_tuning(self) -> "Recipe":
        rate, steps = self.learning_rate / 10, self.steps // 10
        return replace(
            self,
            learning_rate=rate,
            final_learning_rate=0,
            steps=steps,
            coarse_weight=0,
            freeze_guide=False,
        )


_AS_PUBLISHED = Recipe(
    steps=0, optimiser="adamw", warm_up=0, any_time=False, prediction_share=0, synthetic=False
)

_FOR_CALLS = Recipe(steps=0, detail_weight=1.0, compressed_share=0.2)

RECIPES = {
    "pmcrnet-nano": replace(
        _FOR_CALLS, steps=40_000, batch_size=48, crops=((160, 1), (160, 2), (160, 1), (96, 3))
    ),
    "pmcrnet": replace(
        _FOR_CALLS,
        steps=60_000,
        batch_size=32,
        crops=((192, 1), (192, 2), (192, 1)),
        lpips_stages=3,
    ),
    "stdcnet": replace(
        _FOR_CALLS,
        steps=40_000,
        batch_size=24,
        crops=((160, 1),),
        prediction_share=0.2,
        coarse_weight=0,
        guide_rate_share=0.04,
        lpips_share=0.75,
        lpips_window=1,
        lpips_stages=3,
    ),
    "pmcrnet-paper": replace(
        _AS_PUBLISHED,
        loss="charbonnier-census",
        learning_rate=1e-4,
        final_learning_rate=2e-5,
        betas=(0.9, 0.999),
        weight_decay=0.01,
        steps=300 * 51_312 // 16,  # 300 epochs of the Vimeo90K training triplets
        batch_size=16,
        crops=((256, 1),),
    ),
    "stdcnet-paper": replace(
        _AS_PUBLISHED,
        loss="l1",
        learning_rate=2e-4,
        final_learning_rate=2e-4,
        weight_decay=0,
        steps=200 * 20_000 // 8,  # 200 epochs of 20,000 VoxCeleb2 clips
        batch_size=8,
        crops=((224, 1),),
        quarter_turns=False,
        coarse_weight=0,
    ),
}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise ConfvfiError(f"no recipe {name!r}: give one of {', '.join(RECIPES)}")
    return RECIPES[name]
