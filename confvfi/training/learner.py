"""One training step: draw a batch, measure the loss, move the weights."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from confvfi.models.config import Config
from confvfi.models.network import Network, has_bfloat16
from confvfi.models.planes import render, working_image
from confvfi.models.synthesis import Synthesis
from confvfi.training.batches import Batch, draw_batch
from confvfi.training.losses import DISTANCES, coarse_loss
from confvfi.training.optimisers import make_optimisers
from confvfi.training.perceptual import PerceptualLoss
from confvfi.training.processes import process_count
from confvfi.training.recipes import Recipe
from confvfi.training.reservoir import Reservoir

_STEPS_BEFORE_CAPTURE = 3  # cuDNN picks its kernels and the optimisers make their state


def estimate(
    network: Callable[..., list[Synthesis]], config: Config, batch: Batch
) -> list[Synthesis]:
    images = working_image(batch.inputs, batch.geometry(config))
    device = images.device
    with torch.autocast(device.type, torch.bfloat16, has_bfloat16(device), cache_enabled=False):
        return network(images, batch.timing)


class Learner:
    def __init__(
        self, network: Network, recipe: Recipe, reservoir: Reservoir, compile: bool
    ) -> None:
        device = reservoir.tiles.device
        self._network, self._recipe, self._reservoir = network, recipe, reservoir
        self.perceptual = PerceptualLoss(recipe, device)
        self._rate, self._guide_rate = (torch.zeros((), device=device) for _ in range(2))
        self._coarse_weight = torch.zeros((), device=device)
        in_guide = list(guide.modules()) if (guide := network.find_guide()) else []
        own = (module for module in network.modules() if module not in in_guide)
        self.optimisers = make_optimisers(own, recipe, self._rate)
        self.optimisers += make_optimisers(in_guide, recipe, self._guide_rate)
        self._batch_size = max(1, recipe.batch_size // process_count())
        self._forward: Callable[..., list[Synthesis]] = network
        if distributed.is_initialized():
            self._forward = DistributedDataParallel(network)
        if compile:
            self._forward = torch.compile(self._forward, dynamic=False)
        self._graphed = device.type == "cuda" and not distributed.is_initialized()
        self._step_for = cache(self._make_step)

    def step(self, number: int, progress: float) -> Tensor:
        coarse_weight = self._recipe.coarse_weight_at(progress)
        self._rate.fill_(self._recipe.learning_rate_at(progress))
        self._guide_rate.copy_(self._recipe.guide_rate_share * self._rate)
        self._coarse_weight.fill_(coarse_weight)
        size, shrink = self._recipe.crops[number % len(self._recipe.crops)]
        return self._step_for(size, shrink, coarse_weight > 0)()

    def _make_step(self, size: int, shrink: int, coarse: bool) -> Callable[[], Tensor]:
        step = partial(self._learn, size, shrink, coarse)
        return _Graphed(step) if self._graphed else step

    def _learn(self, size: int, shrink: int, coarse: bool) -> Tensor:
        config, distance = self._network.config, DISTANCES[self._recipe.loss]
        batch = draw_batch(self._reservoir, self._recipe, self._batch_size, size, shrink)
        estimates = estimate(self._forward, config, batch)
        geometry = batch.geometry(config)
        made = render(estimates[-1], batch.frame(0), batch.frame(1), geometry, config.cubic)
        loss = reported = distance(made, batch.target) + self.perceptual(made.luma, batch)
        if coarse:
            loss = loss + self._coarse_weight * coarse_loss(estimates, batch, config, distance)
        self._network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        for optimiser in self.optimisers:
            optimiser.step()
        return reported.detach()


class _Graphed:
    """A step is thousands of small kernels; replaying them as one graph keeps a GPU busy."""

    def __init__(self, step: Callable[[], Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self) -> Tensor:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_CAPTURE:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._loss = self._step()
            torch.cuda.synchronize()
            return self._loss
        if self._calls == _STEPS_BEFORE_CAPTURE + 1:
            # The reservoir's threads go on pinning memory during the capture.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._loss = self._step()
        self._graph.replay()
        return self._loss
