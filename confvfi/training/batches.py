"""Training samples: four frames of a run, with their times."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.config import Config, Geometry
from confvfi.models.network import Timing
from confvfi.models.planes import Planes
from confvfi.training import degrade, staging
from confvfi.training.dice import Dice
from confvfi.training.recipes import Recipe
from confvfi.training.reservoir import Reservoir

_LONGEST_GAP = 6  # 5 fps
_MADE_UP_PREDICTIONS = 0.15  # of the usual share


class Batch(NamedTuple):
    inputs: Planes  # the batches before, after and earlier, one behind the other
    target: Planes
    timing: Timing
    shrink: int

    def geometry(self, config: Config) -> Geometry:
        _, _, height, width = self.target.luma.shape
        return config.geometry(height, width, self.shrink)

    def frame(self, index: int) -> Planes:
        return Planes(*(planes.chunk(3)[index] for planes in self.inputs))


def draw_batch(reservoir: Reservoir, recipe: Recipe, count: int, size: int, shrink: int) -> Batch:
    dice = Dice(count, reservoir.tiles.device)
    runs = dice.below(reservoir.filled)
    last = reservoir.lengths[runs] - 1
    offsets = _frame_offsets(dice, last, recipe)
    first = dice.below(last - offsets.amax(1) + offsets[:, 2] + 1) - offsets[:, 2]
    indices = first[:, None] + offsets
    indices = torch.where(dice.chance(0.5, 1), last[:, None] - indices, indices)
    tiles = reservoir.tiles[runs[:, None], indices]
    times = offsets / offsets[:, 1:2]

    if recipe.synthetic:
        frames = degrade.vary(staging.stage(tiles, times, size * shrink, shrink, dice), dice)
    else:
        frames = staging.crop(tiles, size * shrink, dice, recipe.quarter_turns) / 255
    frames = frames.transpose(0, 1).flatten(0, 1)
    luma, chroma = frames[:, :1], F.avg_pool2d(frames[:, 1:], 2)
    inputs, target = (
        Planes(luma[part], chroma[part]) for part in (slice(-count), slice(-count, None))
    )
    timing = Timing(times[:, 3].reshape(-1, 1, 1, 1), times[:, 2].reshape(-1, 1, 1, 1))
    return Batch(inputs, target, timing, shrink)


def _frame_offsets(dice: Dice, last: Tensor, recipe: Recipe) -> Tensor:
    """Where the frames before, after, earlier and target stand, counted from the first."""
    zero = torch.zeros_like(last)
    if not recipe.any_time:
        return torch.stack([zero, zero + 2, zero, zero + 1], 1)
    gap = (2 + (_LONGEST_GAP - 1) * dice.uniform(0, 1) ** 2).long().minimum(last)
    target = 1 + dice.below(gap - 1)

    # With no delay to spend, a low rate needs the same times one gap later. A stall is longer.
    predict = dice.chance(recipe.prediction_share)
    if recipe.synthetic:  # made-up motion carries on far more surely than a person's
        made_up = staging.staged_count(dice.count)
        predict[:made_up] &= dice.chance(_MADE_UP_PREDICTIONS)[:made_up]
    stalled = predict & (dice.chance(0.4) | (gap + target > last))
    gap = gap - stalled.long()
    ahead = torch.where(stalled, 1 + dice.below((2 * gap).clamp(max=4).minimum(last - gap)), target)
    target = torch.where(predict, gap + ahead, target)

    # A steady low rate has equal gaps; a burst of loss follows closely spaced frames.
    past = torch.where(dice.chance(0.6), gap, 1 + (4 * dice.uniform(0, 1) ** 3).long())
    past = past.minimum(last - gap.maximum(target)) * dice.chance(0.88)
    return torch.stack([zero, gap, -past, target], 1)
