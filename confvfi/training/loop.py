"""The training loop: data, steps, validation and saving, in one process or under torchrun."""

import time
from contextlib import closing

import cv2
import torch
from torch import distributed

from confvfi.errors import ConfvfiError
from confvfi.models.build import build_network, load_network
from confvfi.models.network import Network
from confvfi.models.stdcnet import STDCNet
from confvfi.training.clips import find_clips, split_clips
from confvfi.training.feed import Feed
from confvfi.training.job import Job
from confvfi.training.learner import Learner
from confvfi.training.processes import process_group
from confvfi.training.recorder import Recorder, Report
from confvfi.training.state import Position, restore_state


def train(job: Job, report: Report) -> None:
    """Go on from the state in the output folder, if there is one."""
    if job.checkpoint.exists() and not job.state.exists():
        raise ConfvfiError(f"{job.checkpoint} would be overwritten: choose another output folder")
    cv2.setNumThreads(1)  # whole stretches are decoded side by side instead
    clips = find_clips(job.data)
    training, held_out = (
        (clips, find_clips(job.validation_data)) if job.validation_data else split_clips(clips)
    )
    with process_group(job.device) as (device, rank):
        torch.manual_seed(job.seed)
        network = _starting_network(job).to(device).train()
        if device.type == "cuda":
            torch.backends.cudnn.benchmark = True
            network.channels_last()
        with closing(Feed(job, training, device, rank)) as feed:
            learner = Learner(network, job.recipe, feed.reservoir, job.compile)
            position = Position()
            if job.state.exists():
                position = restore_state(job.state, job.plan(), network, learner.optimisers)
            recorder = (
                Recorder(job, network, learner, held_out, device, report) if not rank else None
            )
            _run(job, learner, feed, position, recorder, rank)


def _run(
    job: Job,
    learner: Learner,
    feed: Feed,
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


def _starting_network(job: Job) -> Network:
    network = load_network(job.start_from) if job.start_from else build_network(job.config)
    if job.guide and isinstance(network, STDCNet) and network.guide:
        network.guide.load_state_dict(load_network(job.guide).state_dict())
    return network
