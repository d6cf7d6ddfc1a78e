"""STDC-Net's spatial-temporal feature extracting block.

Its parts work on (batch, time, height, width, channel).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def mix_along(features: Tensor, axis: int, length: int, mlp: nn.Module) -> Tensor:
    """Cut `axis` into chunks of `length`, and pass each length x D piece of one through `mlp`.

    D is channels / length, so a piece has as many values as a pixel has channels.
    """
    moved = features.movedim(axis, -2)
    size = moved.shape[-2]
    chunks = F.pad(moved, (0, 0, 0, -size % length)).unflatten(-2, (-1, length))

    def swap(chunk: Tensor) -> Tensor:  # positions for channel groups; it is its own inverse
        return torch.unflatten(chunk, -1, (length, -1)).transpose(-3, -2).flatten(-2)

    return swap(mlp(swap(chunks))).flatten(-3, -2)[..., :size, :].movedim(-2, axis)


class SpatialBlock(nn.Module):
    """Figure 2: horizontal, vertical and channel pathways, and a learnt mix of the three."""

    def __init__(self, width: int, chunk_length: int) -> None:
        super().__init__()
        self.chunk_length = chunk_length
        self.horizontal, self.vertical, self.channel, self.projection = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.weigh = nn.Sequential(
            nn.Linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 3 * width)
        )

    def forward(self, features: Tensor) -> Tensor:
        horizontal = mix_along(features, 3, self.chunk_length, self.horizontal)
        vertical = mix_along(features, 2, self.chunk_length, self.vertical)
        channel = self.channel(features)
        pooled = (horizontal + vertical + channel).mean((2, 3), keepdim=True)
        shares = self.weigh(pooled).unflatten(-1, (3, -1)).softmax(-2).to(channel.dtype).unbind(-2)
        mixed: Tensor = self.projection(
            horizontal * shares[0] + vertical * shares[1] + channel * shares[2]
        )
        return mixed


class TemporalBlock(nn.Module):
    """Figure 3: the same pixel of every frame, through one MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.temporal, self.projection = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        mixed: Tensor = self.projection(mix_along(features, 1, features.shape[1], self.temporal))
        return mixed


class STFEBlock(nn.Module):
    def __init__(self, width: int, chunk_length: int, expansion: int) -> None:
        super().__init__()
        hidden = expansion * width
        feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        self.branches = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), branch)
            for branch in (SpatialBlock(width, chunk_length), TemporalBlock(width), feed_forward)
        )

    def forward(self, features: Tensor) -> Tensor:
        """Takes and returns (batch, channel, time, height, width), as the convolutions do."""
        features = torch.movedim(features, 1, -1)
        for branch in self.branches:
            features = features + branch(features)
        return torch.movedim(features, -1, 1)
