"""The data feed, which sets how fast new footage flows into training."""

import torch

from confvfi.training.clips import Clip
from confvfi.training.job import TrainingJob
from confvfi.training.processes import process_count
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RUN_FRAMES, RUNS_PER_STRETCH, RunCutter

_HEAD_START = 48  # stretches


class DataFeed:
    """A reservoir, renewed at a fixed number of samples per run so that a step's data is known."""

    def __init__(
        self, job: TrainingJob, clips: list[Clip], device: torch.device, rank: int
    ) -> None:
        recipe = job.recipe
        memory = 12e9 if device.type == "cuda" else 1e9
        if device.type == "cuda":
            memory = min(memory, torch.cuda.get_device_properties(device).total_memory / 5)
        stretch_bytes = RUNS_PER_STRETCH * RUN_FRAMES * 3 * recipe.tile**2
        seed, compressed = job.seed * 1000 + rank, 2 * recipe.compressed_share
        cutter = RunCutter(clips, recipe.tile, seed, recipe.synthetic, compressed)
        self.reservoir = Reservoir(cutter, int(memory / stretch_bytes), device)
        samples_per_run = 32 if recipe.synthetic else 2
        self._stretches_per_step = (
            recipe.batch_size / process_count() / (samples_per_run * RUNS_PER_STRETCH)
        )
        # Early batches must be varied too, but a brief run should not wait for more than it uses.
        self._head_start = min(_HEAD_START, 2 + int(recipe.steps * self._stretches_per_step))

    def prepare(self, step: int) -> None:
        self.reservoir.advance(self._head_start + int(step * self._stretches_per_step))

    def close(self) -> None:
        self.reservoir.close()
