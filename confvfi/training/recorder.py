"""What a run leaves behind as it goes: curves, scores, the model and its state."""

import math
import time
from collections.abc import Callable

import torch
from torch.utils.tensorboard import SummaryWriter

from confvfi.errors import ConfvfiError
from confvfi.models.build import save_network
from confvfi.models.checkpoint import ModelInfo, Quality
from confvfi.models.network import Network
from confvfi.training.clips import Clip
from confvfi.training.job import Job
from confvfi.training.learner import Learner
from confvfi.training.processes import process_count
from confvfi.training.state import Position, save_state
from confvfi.training.validation import Validation

Report = Callable[[float, int, float, Quality | None], None]
"""Is told the progress from 0 to 1, the step, the loss, and the score when there is a new one."""

_LOG_EVERY = 20


class Recorder:
    """Only the first process has one."""

    def __init__(
        self,
        job: Job,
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
        self._report(progress, position.step, value, self._save(position) if save else None)

    def _save(self, position: Position) -> Quality:
        job = self._job
        quality = self._validation.score(self._network)
        self._curves.add_scalar("validation/psnr", quality.psnr, position.step)
        self._curves.add_scalar(
            "validation/gain_over_blend", quality.gain_over_blend, position.step
        )
        self._curves.flush()
        facts = {
            "steps": position.step,
            "seconds": round(position.seconds),
            "hardware": self._hardware,
            "processes": process_count(),
        }
        save_state(job.state, job.plan(), position, self._network, self._learner.optimisers)
        save_network(job.checkpoint, ModelInfo(job.name, job.config, quality, facts), self._network)
        self._saved_at = time.monotonic()
        return quality
