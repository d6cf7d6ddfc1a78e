"""The training loop: data, steps, validation and saving, in one process or under torchrun."""

import time
from collections.abc import Callable
from contextlib import closing

import cv2
import torch
from torch import distributed

from confvfi.errors import ConfvfiError
from confvfi.heap import keep_freed_memory
from confvfi.models.build import build_network, load_network
from confvfi.models.network import Network
from confvfi.training.clips import describe, find_clips, split_clips
from confvfi.training.feed import DataFeed
from confvfi.training.job import TrainingJob
from confvfi.training.learner import Learner
from confvfi.training.processes import process_group
from confvfi.training.recorder import Recorder, Report
from confvfi.training.state import Position, restore_state


def train(job: TrainingJob, report: Report, say: Callable[[str], None]) -> None:
    """Train, going on from the state in the output folder if there is one."""
    if job.checkpoint.exists() and not job.state.exists():
        raise ConfvfiError(f"{job.checkpoint} would be overwritten: choose another output folder")
    cv2.setNumThreads(1)  # whole stretches are decoded side by side instead
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it warns of each raw plane
    keep_freed_memory(1024)
    clips = find_clips(job.data)
    training, held_out = (
        (clips, find_clips(job.validation_data)) if job.validation_data else split_clips(clips)
    )
    with process_group(job.device) as (device, rank):
        if not rank:
            say(f"Training {job.name} on {describe(training)}")
            shared = {clip.path for clip in training} & {clip.path for clip in held_out}
            caveat = ". The model trains on these too, so its scores will flatter it" * bool(shared)
            say(f"Validating on {describe(held_out)}{caveat}")
        torch.manual_seed(job.seed)
        network = _starting_network(job).to(device).train()
        torch.backends.cudnn.benchmark = True
        network.channels_last()
        with closing(DataFeed(job, training, device, rank)) as feed:
            learner = Learner(network, job.recipe, feed.reservoir, job.compile)
            position = Position()
            if job.state.exists():
                position = restore_state(job.state, job.plan(), network, learner.optimisers)
            recorder = (
                Recorder(job, network, learner, held_out, device, report) if not rank else None
            )
            if recorder and position.step:
                done = job.progress(position.step, position.seconds)
                say(f"Resuming {job.output} at step {position.step:,}, {done:.0%} of the way")
            elif recorder:
                recorder.record_start(position)
            _run(job, learner, feed, position, recorder, rank)


def _run(
    job: TrainingJob,
    learner: Learner,
    feed: DataFeed,
    position: Position,
    recorder: Recorder | None,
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


def _starting_network(job: TrainingJob) -> Network:
    network = load_network(job.start_from) if job.start_from else build_network(job.config)
    if guide := network.find_guide():
        if job.guide:
            guide.load_state_dict(load_network(job.guide).state_dict())
        guide.requires_grad_(not job.recipe.freeze_guide)
    return network
