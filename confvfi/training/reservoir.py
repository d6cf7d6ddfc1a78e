"""The most recent runs, kept on the training device and renewed in the background."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from confvfi.training.runs import RUN_FRAMES, RUNS_PER_STRETCH, RunCutter, Runs


class Reservoir:
    """A ring buffer of runs. Batches are cut from it, so a GPU never waits for a decoder."""

    def __init__(self, cutter: RunCutter, stretches: int, device: torch.device) -> None:
        slots = stretches * RUNS_PER_STRETCH
        shape = slots, RUN_FRAMES, 3, cutter.tile, cutter.tile
        self.tiles = torch.empty(shape, dtype=torch.uint8, device=device)
        self.lengths = torch.zeros(slots, dtype=torch.long, device=device)
        self.targets = torch.zeros_like(self.lengths)
        self.filled = torch.zeros((), device=device)
        self._cutter, self._stretches = cutter, stretches
        self._ahead = min(os.cpu_count() or 1, 16) if device.type == "cuda" else 1
        self._threads = ThreadPoolExecutor(self._ahead)
        self._pending: deque[Future[tuple[Tensor, Runs]]] = deque()
        self._drawn = 0

    def advance(self, drawn: int) -> None:
        """Hold the last stretches before number `drawn`, whatever was held until now."""
        if not self._pending:
            self._drawn = max(self._drawn, drawn - self._stretches)
        while self._drawn < drawn:
            while len(self._pending) < 2 * self._ahead:
                number = self._drawn + len(self._pending)
                self._pending.append(self._threads.submit(self._load, number))
            tiles, runs = self._pending.popleft().result()
            first = self._drawn % self._stretches * RUNS_PER_STRETCH
            slots = slice(first, first + RUNS_PER_STRETCH)
            self.tiles[slots].copy_(tiles, non_blocking=True)
            self.lengths[slots].fill_(runs.length)
            self.targets[slots].copy_(first + torch.tensor(runs.targets), non_blocking=True)
            self._drawn += 1
            self.filled.fill_(min(self._drawn, self._stretches) * RUNS_PER_STRETCH)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _load(self, number: int) -> tuple[Tensor, Runs]:
        runs = self._cutter.draw(number)
        tiles = torch.from_numpy(runs.tiles)
        return tiles.pin_memory() if self.tiles.is_cuda else tiles, runs
