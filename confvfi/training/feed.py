"""How fast new footage flows into training."""

import torch

from confvfi.training.clips import Clip
from confvfi.training.job import Job
from confvfi.training.processes import process_count
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RUN_FRAMES, RUNS_PER_STRETCH, RunCutter


class Feed:
    """Renews the reservoir at a fixed number of samples per run, so a step's data is known."""

    def __init__(self, job: Job, clips: list[Clip], device: torch.device, rank: int) -> None:
        recipe = job.recipe
        memory, self._head_start = (12e9, 48) if device.type == "cuda" else (1e9, 4)
        if device.type == "cuda":
            memory = min(memory, torch.cuda.get_device_properties(device).total_memory / 5)
        stretch_bytes = RUNS_PER_STRETCH * RUN_FRAMES * 3 * recipe.tile**2
        cutter = RunCutter(clips, recipe.tile, job.seed * 1000 + rank, rescale=recipe.synthetic)
        self.reservoir = Reservoir(cutter, int(memory / stretch_bytes), device)
        samples_per_run = 32 if recipe.synthetic else 2
        self._stretches_per_step = (
            recipe.batch_size / process_count() / (samples_per_run * RUNS_PER_STRETCH)
        )

    def prepare(self, step: int) -> None:
        self.reservoir.advance(self._head_start + int(step * self._stretches_per_step))

    def close(self) -> None:
        self.reservoir.close()
