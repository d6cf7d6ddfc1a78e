"""The training loop: data, steps, validation and saving, in one process or under torchrun."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import cv2
import torch
from torch import distributed
from torch.utils.tensorboard import SummaryWriter

from confvfi.errors import ConfvfiError
from confvfi.models.build import build_network, load_network, save_network
from confvfi.models.checkpoint import ModelInfo, Quality
from confvfi.models.network import Network
from confvfi.models.stdcnet import STDCNet
from confvfi.training.clips import Clip, find_clips, split_clips
from confvfi.training.job import Job
from confvfi.training.learner import Learner
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RUN_FRAMES, RUNS_PER_STRETCH, RunCutter
from confvfi.training.state import Position, restore_state, save_state
from confvfi.training.validation import Validation

Report = Callable[[float, int, float, Quality | None], None]
"""Is told the progress from 0 to 1, the step, the loss, and the score when there is a new one."""

_LOG_EVERY = 20


def train(job: Job, report: Report) -> None:
    """Go on from the state in the output folder, if there is one."""
    cv2.setNumThreads(1)  # whole stretches are decoded side by side instead
    clips = find_clips(job.data)
    training, held_out = (
        (clips, find_clips(job.validation_data)) if job.validation_data else split_clips(clips)
    )
    with _process_group(job.device) as (device, rank):
        torch.manual_seed(job.seed)
        network = _starting_network(job).to(device).train()
        if device.type == "cuda":
            torch.backends.cudnn.benchmark = True
            network.channels_last()
        with closing(_Feed(job, training, device, rank)) as feed:
            learner = Learner(network, job.recipe, feed.reservoir, job.compile)
            position = Position()
            if job.state.exists():
                position = restore_state(job.state, job.plan(), network, learner.optimisers)
            recorder = (
                _Recorder(job, network, learner, held_out, device, report) if not rank else None
            )
            _run(job, learner, feed, position, recorder, rank)


def _run(
    job: Job,
    learner: Learner,
    feed: "_Feed",
    position: Position,
    recorder: "_Recorder | None",
    rank: int,
) -> None:
    progress = job.progress(position.step, position.seconds)
    warm_from = position.step + 4 * len(job.recipe.crops)
    last = time.monotonic()
    while progress < 1:
        feed.prepare(position.step)
        torch.manual_seed(hash((job.seed, rank, position.step)) % 2**32)
        loss = learner.step(position.step, progress)
        position.step += 1
        now = time.monotonic()
        if position.step > warm_from:  # compiling must not use up the schedule
            position.seconds += now - last
        last = now
        if distributed.is_initialized():  # all must agree on the rate, and on when to stop
            clock = torch.tensor(position.seconds, device=loss.device)
            distributed.broadcast(clock, 0)
            position.seconds = float(clock)
        progress = job.progress(position.step, position.seconds)
        if recorder:
            recorder.record(position, progress, loss)


class _Feed:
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
        world = distributed.get_world_size() if distributed.is_initialized() else 1
        self._stretches_per_step = recipe.batch_size / world / (samples_per_run * RUNS_PER_STRETCH)

    def prepare(self, step: int) -> None:
        self.reservoir.advance(self._head_start + int(step * self._stretches_per_step))

    def close(self) -> None:
        self.reservoir.close()


class _Recorder:
    """Curves, scores and files. Only the first process has one."""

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
        self._curves = SummaryWriter(str(job.output))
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
        }
        save_network(job.checkpoint, ModelInfo(job.name, job.config, quality, facts), self._network)
        save_state(job.state, job.plan(), position, self._network, self._learner.optimisers)
        self._saved_at = time.monotonic()
        return quality


def _starting_network(job: Job) -> Network:
    network = load_network(job.start_from) if job.start_from else build_network(job.config)
    if job.guide and isinstance(network, STDCNet) and network.guide:
        network.guide.load_state_dict(load_network(job.guide).state_dict())
    return network


@contextmanager
def _process_group(device_name: str) -> Iterator[tuple[torch.device, int]]:
    device = torch.device(device_name)
    if "WORLD_SIZE" not in os.environ:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        yield device, 0
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device, distributed.get_rank()
    finally:
        distributed.destroy_process_group()
