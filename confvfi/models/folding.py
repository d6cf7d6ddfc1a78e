"""3D convolutions over a few frames, run as 2D ones over all the frames' channels.

On a CPU, PyTorch's own 3D convolution of a single clip is twenty times slower.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def fold(clip: Tensor) -> Tensor:
    """From (batch, channel, time, height, width) to (batch, time x channel, height, width)."""
    return clip.permute(0, 3, 4, 2, 1).flatten(3).permute(0, 3, 1, 2)


def unfold(image: Tensor, frames: int) -> Tensor:
    return torch.unflatten(image, 1, (frames, -1)).transpose(1, 2)


def _banded(weight: Tensor, frames: int) -> Tensor:
    """Block (i, j) is the kernel's slice for a step in time of j - i, or zero beyond its reach."""
    padded = F.pad(weight, (0, 0, 0, 0, frames - 2, frames - 2)).transpose(1, 2)
    rows = [padded[:, frames - 1 - i : 2 * frames - 1 - i].flatten(1, 2) for i in range(frames)]
    return torch.cat(rows).contiguous(memory_format=torch.channels_last)


class FoldedConv3d(nn.Conv3d):
    """3x3x3. The stride leaves time alone."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, (1, stride, stride), 1)

    def forward(self, clip: Tensor) -> Tensor:
        assert self.bias is not None
        frames = clip.shape[2]
        weight, bias = _banded(self.weight, frames), self.bias.repeat(frames)
        return unfold(F.conv2d(fold(clip), weight, bias, self.stride[1:], 1), frames)


class FoldedConvTranspose3d(nn.ConvTranspose3d):
    """3x3x3. It doubles the height and the width."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, (1, 2, 2), 1, (0, 1, 1))

    def forward(self, clip: Tensor, output_size: list[int] | None = None) -> Tensor:
        assert self.bias is not None
        frames = clip.shape[2]
        weight, bias = _banded(self.weight, frames), self.bias.repeat(frames)
        return unfold(F.conv_transpose2d(fold(clip), weight, bias, 2, 1, 1), frames)
