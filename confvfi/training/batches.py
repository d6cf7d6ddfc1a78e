"""Training samples: four frames of a run, with their times."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.config import Config, Geometry
from confvfi.models.network import RelativeTimes
from confvfi.models.planes import Planes
from confvfi.training import augmentation, photometric
from confvfi.training.recipes import Recipe
from confvfi.training.reservoir import Reservoir
from confvfi.training.rng import BatchRng

_MAX_GAP = 6  # 5 fps
_SYNTHETIC_PREDICTIONS = 0.15  # of the usual share


class Batch(NamedTuple):
    inputs: Planes  # the batches before, after and earlier, one behind the other
    target: Planes
    timing: RelativeTimes
    shrink: int

    def geometry(self, config: Config) -> Geometry:
        _, _, height, width = self.target.luma.shape
        return config.geometry(height, width, self.shrink)

    def frame(self, index: int) -> Planes:
        return Planes(*(planes.chunk(3)[index] for planes in self.inputs))


def draw_batch(reservoir: Reservoir, recipe: Recipe, count: int, size: int, shrink: int) -> Batch:
    rng = BatchRng(count, reservoir.tiles.device)
    runs = rng.below(reservoir.filled)
    last = reservoir.lengths[runs] - 1
    offsets = _frame_offsets(rng, last, recipe)
    first = rng.below(last - offsets.amax(1) + offsets[:, 2] + 1) - offsets[:, 2]
    indices = first[:, None] + offsets
    indices = torch.where(rng.chance(0.5, 1), last[:, None] - indices, indices)
    # The target stays clean, so that a codec's block edges are not learnt as motion.
    slots = torch.stack([runs, runs, runs, reservoir.targets[runs]], 1)
    tiles = reservoir.tiles[slots, indices]
    times = offsets / offsets[:, 1:2]

    if recipe.synthetic:
        frames = augmentation.add_motion(tiles, times, size * shrink, shrink, rng)
        frames = photometric.jitter(frames, rng)
    else:
        frames = augmentation.crop(tiles, size * shrink, rng, recipe.quarter_turns) / 255
    frames = frames.transpose(0, 1).flatten(0, 1)
    luma, chroma = frames[:, :1], F.avg_pool2d(frames[:, 1:], 2)
    inputs, target = (
        Planes(luma[part], chroma[part]) for part in (slice(-count), slice(-count, None))
    )
    timing = RelativeTimes(times[:, 3].reshape(-1, 1, 1, 1), times[:, 2].reshape(-1, 1, 1, 1))
    return Batch(inputs, target, timing, shrink)


def _frame_offsets(rng: BatchRng, last: Tensor, recipe: Recipe) -> Tensor:
    """Where the frames before, after, earlier and target stand, counted from the first."""
    zero = torch.zeros_like(last)
    if not recipe.any_time:
        return torch.stack([zero, zero + 2, zero, zero + 1], 1)
    gap = (2 + (_MAX_GAP - 1) * rng.uniform(0, 1) ** 2).long().minimum(last)
    target = 1 + rng.below(gap - 1)

    # With no delay to spend, a low rate needs the same times one gap later. A stall is longer.
    predict = rng.chance(recipe.prediction_share)
    if recipe.synthetic:  # synthetic motion carries on far more surely than a person's
        synthetic = augmentation.synthetic_count(rng.count)
        predict[:synthetic] &= rng.chance(_SYNTHETIC_PREDICTIONS)[:synthetic]
    stalled = predict & (rng.chance(0.4) | (gap + target > last))
    gap = gap - stalled.long()
    ahead = torch.where(stalled, 1 + rng.below((2 * gap).clamp(max=4).minimum(last - gap)), target)
    target = torch.where(predict, gap + ahead, target)

    # A steady low rate has equal gaps; a burst of loss follows closely spaced frames.
    past = torch.where(rng.chance(0.6), gap, 1 + (4 * rng.uniform(0, 1) ** 3).long())
    past = past.minimum(last - gap.maximum(target)) * rng.chance(0.88)
    return torch.stack([zero, gap, -past, target], 1)
