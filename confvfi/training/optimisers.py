"""Optimisers whose learning rate is a tensor, so that a CUDA graph can replay their steps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from confvfi.models.network import has_bfloat16
from confvfi.training.recipes import Recipe

_MOMENTUM = 0.95
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Muon(Optimizer):
    """Steps along orthogonalised momentum, which gets far more out of a short run than Adam.

    `torch.optim.Muon` takes neither convolution kernels nor a learning rate on the device.
    """

    def __init__(self, kernels: list[nn.Parameter], rate: Tensor, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for kernel in group["params"]:
            state = self.state[kernel]
            if not state:
                state["momentum"] = torch.zeros_like(kernel)
            state["momentum"].lerp_(kernel.grad, 1 - _MOMENTUM)
            by_shape[kernel.shape].append((kernel, kernel.grad.lerp(state["momentum"], _MOMENTUM)))
        for alike in by_shape.values():
            steps = _orthogonalise(torch.stack([ahead for _, ahead in alike]).flatten(2))
            # This size gives a step the spread of Adam's, so both share one learning rate.
            steps = steps * (0.2 * max(steps.shape[1:]) ** 0.5)
            for (kernel, _), step in zip(alike, steps, strict=True):
                decayed = step.reshape(kernel.shape).add(kernel, alpha=group["weight_decay"])
                kernel.addcmul_(decayed, group["lr"], value=-1)


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.float()


def make_optimisers(modules: Iterable[nn.Module], recipe: Recipe, rate: Tensor) -> list[Optimizer]:
    """For the parameters that `modules` hold themselves, unless they are frozen."""

    def adamw(parameters: list[nn.Parameter], decay: float) -> AdamW:
        return AdamW(
            parameters, rate, recipe.betas, 1e-8, decay, fused=True, capturable=rate.is_cuda
        )

    kernels: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for module in modules:
        for parameter in module.parameters(recurse=False):
            hidden = parameter.ndim > 1 and not isinstance(module, nn.ConvTranspose2d)
            if parameter.requires_grad:
                (kernels if hidden else others).append(parameter)
    if not kernels:
        return []
    if recipe.optimiser == "adamw":
        return [adamw(kernels + others, recipe.weight_decay)]
    return [Muon(kernels, rate, recipe.weight_decay), adamw(others, 0)]
