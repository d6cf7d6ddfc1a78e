"""Random numbers for a whole batch, drawn on its device so that a CUDA graph can replay them."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class BatchRng:
    """A random number generator whose every result has the shape (count, *shape)."""

    count: int
    device: torch.device

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return low + (high - low) * torch.rand(self.count, *shape, device=self.device)

    def log_uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.uniform(math.log(low), math.log(high), *shape).exp()

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.count, *shape, device=self.device)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def sign(self, *shape: int) -> Tensor:
        return 2.0 * self.chance(0.5, *shape) - 1

    def below(self, limit: Tensor) -> Tensor:
        """A whole number from zero up to, but not including, `limit`."""
        return torch.minimum(self.uniform(0, 1) * limit, limit - 1).long()
