from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from confvfi.errors import ConfvfiError
from confvfi.models.build import build_network
from confvfi.models.checkpoint import read_info, read_weights
from confvfi.models.config import PMCRNetConfig, STDCNetConfig
from confvfi.models.planes import Planes
from confvfi.training.clips import find_clips
from confvfi.training.learner import Learner
from confvfi.training.loop import train
from confvfi.training.losses import charbonnier_census, l1
from confvfi.training.recipes import RECIPES
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RunCutter


def scores_of(job):
    scores = []
    train(job, lambda status: status.quality and scores.append(status.quality.psnr), print)
    return scores


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.cuda)])
def test_training_raises_the_validation_score_and_draws_curves(job, device):
    recipe = replace(job.recipe, synthetic=False, compressed_share=0, steps=100)
    job = replace(job, device=device, recipe=recipe)
    untrained, *_, trained = scores_of(job)
    assert trained > untrained + 0.2
    assert read_info(job.checkpoint).training["steps"] == 100
    curves = EventAccumulator(str(job.output)).Reload()
    assert [point.step for point in curves.Scalars("loss")] == [20, 40, 60, 80, 100]


def test_a_killed_run_resumes_to_the_very_same_weights(job):
    job = replace(job, save_every=0)
    scores_of(job)

    def kill(status):
        if status.position.step == 3:
            raise KeyboardInterrupt

    again = replace(job, output=job.output / "again")
    with pytest.raises(KeyboardInterrupt):
        train(again, kill, print)
    assert len(scores_of(again)) == 5
    np.testing.assert_equal(read_weights(again.state), read_weights(job.state))


def test_another_run_is_never_overwritten(job):
    scores_of(job)
    trained = job.checkpoint.read_bytes()
    with pytest.raises(ConfvfiError, match="a run with another seed"):
        scores_of(replace(job, seed=1))
    job.state.unlink()
    with pytest.raises(ConfvfiError, match="would be overwritten"):
        scores_of(job)
    assert job.checkpoint.read_bytes() == trained


def test_a_time_limit_ends_the_schedule(job):
    job = replace(job, minutes=0.005, recipe=replace(job.recipe, steps=10**9))
    reached = []
    train(job, lambda status: reached.append(status.progress), print)
    assert reached[-1] == 1
    assert job.checkpoint.exists()


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("pmcrnet-paper", PMCRNetConfig(encoder_widths=(6,) * 4, decoder_widths=(12,) * 4)),
        ("stdcnet-paper", STDCNetConfig(widths=(8, 16, 16, 32), depths=(1,) * 4, head_width=8)),
    ],
)
def test_the_papers_recipes_fit_a_batch(videos, name, config):
    recipe = replace(RECIPES[name], batch_size=2, crops=((64, 1),))
    cutter = RunCutter(find_clips(videos), recipe.tile, 0, augment=False)
    with closing(Reservoir(cutter, 1, torch.device("cpu"))) as reservoir:
        reservoir.advance(1)
    torch.manual_seed(0)
    learner = Learner(build_network(config), recipe, reservoir, compile=False)
    losses = []
    for step in range(6):
        torch.manual_seed(0)
        losses.append(float(learner.step(step, 0.1)))
    assert losses[-1] < losses[0]


def test_pmcrnets_schedule_is_the_papers():
    recipe = RECIPES["pmcrnet-paper"]
    assert [recipe.learning_rate_at(p) for p in (0, 0.5, 1)] == pytest.approx([1e-4, 6e-5, 2e-5])
    assert [recipe.coarse_weight_at(p) for p in (0, 0.125, 0.25, 1)] == [0.1, 0.05, 0, 0]


def test_the_census_term_sees_structure_but_not_brightness():
    torch.manual_seed(0)
    truth = Planes(torch.rand(1, 1, 16, 16), torch.rand(1, 2, 8, 8))
    brighter = Planes(truth.luma + 0.1, truth.chroma + 0.1)
    rougher = Planes(truth.luma + 0.1 * torch.randn_like(truth.luma).sign(), brighter.chroma)
    assert charbonnier_census(truth, truth) == pytest.approx(1e-3)
    assert charbonnier_census(brighter, truth) == pytest.approx(0.1, abs=1e-4)
    assert l1(rougher, truth) == pytest.approx(0.1)
    assert charbonnier_census(rougher, truth) > 0.15
