"""Logging and checkpointing during a run: curves, scores, the model and its state."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from datetime import timedelta
from typing import NamedTuple

import torch
from torch.utils.tensorboard import SummaryWriter

from confvfi.errors import ConfvfiError
from confvfi.models.build import save_network
from confvfi.models.checkpoint import ModelInfo, Quality
from confvfi.models.network import Network
from confvfi.training.clips import Clip
from confvfi.training.job import TrainingJob
from confvfi.training.learner import Learner
from confvfi.training.processes import process_count
from confvfi.training.state import Position, save_state
from confvfi.training.validation import Validation


class TrainingStatus(NamedTuple):
    """What a run reports every few steps."""

    position: Position
    progress: float  # from 0 to 1
    loss: float | None  # none before the first step
    quality: Quality | None  # when there is a new score

    def describe(self) -> str:
        """One line with the score and the time left."""
        position, quality = self.position, self.quality
        assert quality is not None
        parts = [f"{quality.psnr:.2f} dB", f"{quality.gain_over_blend:+.2f} over a cross-fade"]
        if position.step and position.first_psnr is not None:
            parts.append(f"{quality.psnr - position.first_psnr:+.2f} since step 0")
        parts.append(f"detail {quality.detail:.2f}")
        if quality.lpips is not None:
            parts.append(f"LPIPS {quality.lpips:.4f}")
        if position.seconds and 0 < self.progress < 1:
            left = position.seconds * (1 / self.progress - 1)
            parts.append(f"{timedelta(seconds=round(left))} left")
        return f"step {position.step}: {', '.join(parts)}"


Report = Callable[[TrainingStatus], None]

_LOG_EVERY = 20


class Recorder:
    """The writer of a run's folder. Only the first process has one."""

    def __init__(
        self,
        job: TrainingJob,
        network: Network,
        learner: Learner,
        clips: list[Clip],
        device: torch.device,
        report: Report,
    ) -> None:
        self._job, self._network, self._learner, self._report = job, network, learner, report
        self._validation = Validation(clips, job.recipe, device)
        try:
            self._curves = SummaryWriter(str(job.output))
        except OSError as error:
            raise ConfvfiError(f"cannot write to {job.output}: {error.strerror}") from error
        self._saved_at = time.monotonic()
        self._hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"

    def record(self, position: Position, progress: float, loss: torch.Tensor) -> None:
        save = progress >= 1 or time.monotonic() - self._saved_at >= self._job.save_every
        if not save and position.step % _LOG_EVERY:
            return
        if not math.isfinite(value := float(loss)):
            raise ConfvfiError(
                f"training diverged at step {position.step}: lower the learning rate"
            )
        self._curves.add_scalar("loss", value, position.step)
        self._curves.add_scalar(
            "learning_rate", self._job.recipe.learning_rate_at(progress), position.step
        )
        quality = self._score(position) if save else None
        if quality:
            self._save(position, quality)
        self._report(TrainingStatus(position, progress, value, quality))

    def record_start(self, position: Position) -> None:
        """Score the starting weights, which later scores are compared with."""
        quality = self._score(position)
        position.first_psnr = quality.psnr
        self._report(TrainingStatus(position, 0.0, None, quality))

    def _score(self, position: Position) -> Quality:
        quality = self._validation.score(self._network, self._learner.perceptual)
        for name, value in asdict(quality).items():
            if isinstance(value, float):
                self._curves.add_scalar(f"validation/{name}", value, position.step)
        self._curves.flush()
        return quality

    def _save(self, position: Position, quality: Quality) -> None:
        job = self._job
        facts = {
            "recipe": job.recipe_name,
            "steps": position.step,
            "seconds": round(position.seconds),
            "hardware": self._hardware,
            "processes": process_count(),
        }
        save_state(job.state, job.plan(), position, self._network, self._learner.optimisers)
        info = ModelInfo(job.name, job.config, quality, facts, job.licence)
        save_network(job.checkpoint, info, self._network)
        self._saved_at = time.monotonic()
