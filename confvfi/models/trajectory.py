"""Motion as a curved path through three frames, refined by closed-form matching of their luma.

A path is six channels: `velocity` joins the two real frames, `curvature` bends the line back
to the earlier frame, and `bend` is how far to curve between the two. Bend is kept apart from
curvature because what was measured in the past holds only in part inside the gap.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.models.network import Timing
from confvfi.models.synthesis import enlarge, warp

PATH_CHANNELS = 6
UPDATE_CHANNELS = PATH_CHANNELS + 4  # and four gates
EVIDENCE_CHANNELS = 9

_NOISE = 2e-5  # about one 8-bit level, squared


def path_flows(path: Tensor, timing: Timing) -> list[Tensor]:
    """From the new frame to the frames before, after and earlier."""
    velocity, curvature, bend = path.chunk(3, 1)
    t, s = timing
    to_before = (t.clamp(max=1) * (1 - t)) * bend - t * velocity
    return [to_before, to_before + velocity, to_before + s * velocity + (s * (s - 1)) * curvature]


def match(lumas: list[Tensor], path: Tensor, timing: Timing) -> Tensor:
    """One Lucas-Kanade step for velocity and curvature, and how far to trust it.

    Small networks learn this division by the local contrast badly, and it is what makes motion
    exact to a fraction of a pixel. `lumas` may be finer than `path` by a whole factor.
    """
    factor = int(lumas[0].shape[-1]) // int(path.shape[-1])
    flows = enlarge(torch.cat(path_flows(path, timing), 1) * factor, factor).chunk(3, 1)
    before, after, earlier = (warp(luma, flow) for luma, flow in zip(lumas, flows, strict=True))
    s = timing.earlier
    change = after - before
    per_curve = timing.has_earlier / (s * (s - 1)).clamp(min=0.05)
    curve = (earlier - before - s * change) * per_curve
    both = F.pad(before + after, (1, 1, 1, 1), mode="replicate")
    dx = (both[..., 1:-1, 2:] - both[..., 1:-1, :-2]) * 0.25
    dy = (both[..., 2:, 1:-1] - both[..., :-2, 1:-1]) * 0.25

    def cell_mean(values: Tensor) -> Tensor:
        return F.avg_pool2d(values, factor) if factor > 1 else values

    products = [dx * dx, dx * dy, dy * dy]
    for difference in (change, curve):
        products += [dx * difference, dy * difference, difference * difference]
    sums = cell_mean(torch.cat(products, 1))
    xx, xy, yy, *targets = F.avg_pool2d(
        sums, 3 if factor > 1 else 5, 1, 1 if factor > 1 else 2
    ).split(1, 1)

    steps, energies = [], [xx + yy]
    for x, y, mismatch in (targets[:3], targets[3:]):
        # Damping by the mismatch keeps a step under two pixels where nothing matches.
        damping = _NOISE + 0.1 * mismatch
        a, c = xx + damping, yy + damping
        scale = 1 / ((a * c - xy * xy) * factor)
        steps += [(xy * y - c * x) * scale, (xy * x - a * y) * scale]
        energies.append(mismatch)
    levels = 0.25 * torch.log(torch.cat(energies, 1) + 0.1 * _NOISE) + 2.25
    return torch.cat([*steps, levels, 16 * cell_mean(torch.cat([change, curve], 1))], 1)


def advance(path: Tensor, evidence: Tensor, update: Tensor, timing: Timing) -> Tensor:
    """Apply a decoder's corrections, and as much of the matching step as it chooses."""
    gates = torch.sigmoid(update[:, PATH_CHANNELS:]).split(1, 1)
    velocity = path[:, 0:2] + update[:, 0:2] + 2 * gates[0] * evidence[:, 0:2]
    curvature = path[:, 2:4] + update[:, 2:4] + 2 * gates[1] * evidence[:, 2:4]
    curvature = curvature * timing.has_earlier
    bend = update[:, 4:6] + gates[2] * curvature + (2 * gates[3] - 1) * velocity
    return torch.cat([velocity, curvature, bend], 1)
