"""Geometric augmentation: crops, and the motion that footage lacks: moving cameras and cut-outs.

Frames are shaped (sample, frame, YUV, height, width).
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from confvfi.training.rng import BatchRng

_CAMERA_SHARE = 0.19
_CUT_OUT_SHARE = 0.125
_HAND_HELD_SHARE = 0.75  # of the cameras; the others move at a constant speed


def crop(tiles: Tensor, size: int, rng: BatchRng, quarter_turns: bool = True) -> Tensor:
    """Untouched pixels, flipped at random, more often from the middle of the tile."""
    count, frames, channels, tile, _ = tiles.shape
    corners = (rng.uniform(0, 1, 2, 1, 2).mean(-1) * (tile - size)).round().long()
    steps = torch.arange(size, device=tiles.device)
    lines = corners + torch.where(rng.chance(0.5, 2, 1), size - 1 - steps, steps)
    positions = lines[:, 0, :, None] * tile + lines[:, 1, None, :]
    turned = rng.chance(0.5 * quarter_turns, 1, 1)
    positions = torch.where(turned, positions.transpose(1, 2), positions)
    index = positions.reshape(count, 1, 1, -1).expand(-1, frames, channels, -1)
    return tiles.flatten(3).gather(3, index).reshape(count, frames, channels, size, size).float()


def synthetic_count(count: int) -> int:
    """How many samples of a batch, from the first, get motion that was not filmed."""
    moved = round(_CAMERA_SHARE * count)
    return max(moved, moved // 2 + round(_CUT_OUT_SHARE * count))


def add_motion(tiles: Tensor, times: Tensor, size: int, shrink: int, rng: BatchRng) -> Tensor:
    """The first samples get a moving camera, and some of both kinds a cut-out in front."""
    frames = crop(tiles, size, rng)
    moved = round(_CAMERA_SHARE * rng.count)
    frames[:moved] = _film(tiles[:moved].float(), times[:moved], size, 0.3 * shrink, 20 * shrink)

    covered = round(_CUT_OUT_SHARE * rng.count)
    part = slice(moved // 2, moved // 2 + covered)
    texture = tiles[rng.count - covered :].float()
    outline = _blobs(BatchRng(covered, rng.device), tiles.shape[-1]).expand(
        -1, tiles.shape[1], -1, -1, -1
    )
    layer = _film(torch.cat([texture, outline], 2), times[part], size, shrink, 28 * shrink)
    frames[part] = torch.lerp(frames[part], layer[:, :, :3], layer[:, :, 3:].clamp(0, 1))
    return frames


def _film(scenes: Tensor, times: Tensor, size: int, slowest: float, fastest: float) -> Tensor:
    """View each scene through a camera that pans, rolls and zooms, and speeds up as it does."""
    count, frames, _, tile, _ = scenes.shape
    if not count:
        return scenes[..., :size, :size]
    rng = BatchRng(count, scenes.device)
    t = times[..., None] - 0.5
    wobble = 0.2 * rng.normal(1, 4) * t**2 + 0.03 * rng.normal(frames, 4)
    path = rng.normal(1, 4) * t + wobble * rng.chance(_HAND_HELD_SHARE, 1, 1)
    path = path * rng.log_uniform(slowest, fastest, 1, 1) * 0.7
    x, y, roll, zoom = (path * (2 / tile)).unbind(-1)
    angle = rng.uniform(-3.14, 3.14, 1) * rng.chance(0.5, 1) + 0.4 * roll
    scale = size / tile * rng.uniform(0.75, 1.2, 1) * torch.exp(0.3 * zoom)
    cos, sin = (scale * angle.cos())[..., None, None], (scale * angle.sin())[..., None, None]
    across = torch.linspace(-1, 1, size, device=scenes.device)
    down = across[:, None]
    columns = cos * across - sin * down + x[..., None, None]
    rows = sin * across + cos * down + y[..., None, None]
    grid = torch.stack([columns, rows], -1).flatten(0, 1)
    views = F.grid_sample(scenes.flatten(0, 1), grid, "bicubic", "reflection", False)
    return views.reshape(count, frames, -1, size, size)


def _blobs(rng: BatchRng, size: int) -> Tensor:
    """Opacity of random shapes, from torso to finger sized, with edges from sharp to soft."""
    coarse, fine = (
        F.interpolate(rng.normal(1, cells, cells), (size, size), mode="bicubic")
        for cells in (5, 14)
    )
    height = torch.lerp(coarse, fine, rng.uniform(0, 0.8, 1, 1, 1)) - 0.4
    return (height * rng.log_uniform(8, 60, 1, 1, 1)).clamp(0, 1)[:, None]
