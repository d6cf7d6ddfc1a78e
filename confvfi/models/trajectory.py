"""Motion as a curved path through three frames, refined by closed-form matching of their luma.

A path is six channels: `velocity` joins the two real frames, `curvature` bends the line back
to the earlier frame, and `bend` is how far to curve between the two. Bend is kept apart from
curvature because what was measured in the past holds only in part inside the gap.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models import formulas
from confvfi.models.network import RelativeTimes
from confvfi.models.synthesis import enlarge, warp

PATH_CHANNELS = 6
UPDATE_CHANNELS = PATH_CHANNELS + 4  # and four gates
CUE_CHANNELS = 9


class Match(NamedTuple):
    steps: Tensor  # what matching would add to velocity and curvature
    cues: Tensor  # for the decoder: the steps, contrast, mismatches and luma differences
    motion_doubt: Tensor  # from 0 where the frames already agree to 1
    picture_doubt: Tensor


def path_flows(path: Tensor, timing: RelativeTimes) -> list[Tensor]:
    """From the new frame to the frames before, after and earlier."""
    velocity, curvature, bend = path.chunk(3, 1)
    return list(formulas.path_offsets(velocity, curvature, bend, timing.t, timing.earlier))


def match(lumas: list[Tensor], path: Tensor, timing: RelativeTimes) -> Match:
    """One Lucas-Kanade step for velocity and curvature, and how far to trust it.

    Small networks learn this division by the local contrast badly, and it is what makes motion
    exact to a fraction of a pixel. `lumas` may be finer than `path` by a whole factor.
    """
    factor = lumas[0].shape[-1] // path.shape[-1]
    flows = path_flows(enlarge(path * factor, factor), timing)
    before, after, earlier = map(warp, lumas, flows)
    change, curve = formulas.luma_differences(before, after, earlier, timing.earlier)
    both = F.pad(before + after, (1, 1, 1, 1), mode="replicate")
    dx = (both[..., 1:-1, 2:] - both[..., 1:-1, :-2]) / 4
    dy = (both[..., 2:, 1:-1] - both[..., :-2, 1:-1]) / 4

    cells = F.avg_pool2d(torch.cat(formulas.match_terms(dx, dy, change, curve), 1), factor)
    reach = 1 if factor > 1 else 2
    sums = F.avg_pool2d(cells[:, :-2], 2 * reach + 1, 1, reach).split(1, 1)
    tensor, of_change, of_curve = sums[:3], sums[3:6], sums[6:]
    solved = [*formulas.solve(*tensor, *of_change), *formulas.solve(*tensor, *of_curve)]
    steps = torch.cat(solved, 1) / factor

    energies = torch.cat([tensor[0] + tensor[2], of_change[2], of_curve[2]], 1).detach()
    levels = formulas.level_cue(torch.log(energies + formulas.ENERGY_FLOOR))
    cues = torch.cat([steps, levels, formulas.DIFFERENCE_GAIN * cells[:, -2:].detach()], 1)
    motion_doubt, picture_doubt = formulas.squared_doubts(energies[:, :1], energies[:, 1:2])
    return Match(steps, cues, motion_doubt.sqrt(), picture_doubt.sqrt())


def advance(path: Tensor, evidence: Match, update: Tensor, timing: RelativeTimes) -> Tensor:
    """Apply a decoder's corrections, and as much of the matching step as it chooses."""
    moved = formulas.advance_path(
        path[:, :4].chunk(2, 1),
        evidence.steps.chunk(2, 1),
        (update[:, :PATH_CHANNELS] * evidence.motion_doubt).chunk(3, 1),
        torch.sigmoid(update[:, PATH_CHANNELS:]).chunk(4, 1),
        timing.earlier,
    )
    return torch.cat(moved, 1)
