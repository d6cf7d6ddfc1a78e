"""The CPU's synthesis kernel, on fields that a network would rarely give it."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from confvfi.inference.cpu.sampling import padded_copy
from confvfi.inference.cpu.synthesis import BorderedPicture, synthesise_picture
from confvfi.inference.fields import Fields
from confvfi.inference.tensors import to_fields, to_levels, to_planes
from confvfi.models.config import Geometry
from confvfi.models.planes import render
from confvfi.models.synthesis import Synthesis
from tests.footage import scene

GEOMETRY = Geometry(2, 16, 32)


def assert_synthesises_as_pytorch(before, after, offsets, residual=0.02):
    share = torch.rand(1, 1, 16, 32)
    weights, softness = torch.cat([share, 1 - share], 1), torch.rand_like(share)
    synthesis = Synthesis(offsets, weights, residual * torch.randn(1, 3, 16, 32), softness)
    maps, cell = to_fields(synthesis, GEOMETRY)
    made = synthesise_picture(
        Fields(padded_copy(maps), cell), BorderedPicture(before), BorderedPicture(after), 0.5
    )
    luma, chroma = render(synthesis, to_planes(before), to_planes(after), GEOMETRY, cubic=True)
    for plane, expected in zip(made.planes, [luma[0, 0], *chroma[0]], strict=True):
        assert np.abs(plane - to_levels(expected, 255).numpy()).max() <= 1


@pytest.mark.parametrize("spread", [0.3, 3, 300])
def test_neighbours_may_move_far_apart_and_out_of_the_picture(spread):
    torch.manual_seed(0)
    offsets = spread * torch.randn(1, 2, 2, 16, 32)
    assert_synthesises_as_pytorch(scene(0, 61, 31), scene(0, 61, 31, seed=1), offsets)


def test_equal_regions_are_still_warped_where_something_passes_by():
    picture = scene(0, 61, 31)
    assert_synthesises_as_pytorch(picture, picture, torch.full((1, 2, 2, 16, 32), 2.0))


def test_a_region_at_rest_is_left_as_it_was():
    picture, maps = scene(0, 61, 31), padded_copy(np.full((10, 16, 32), 0.2))
    assert synthesise_picture(
        Fields(maps, 2), BorderedPicture(picture), BorderedPicture(picture), 0.5
    ).same_samples(picture)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf])
def test_a_diverged_model_cannot_read_outside_the_picture(wild):
    before, maps = scene(0, 61, 31), padded_copy(np.full((10, 16, 32), wild))
    made = synthesise_picture(
        Fields(maps, 2), BorderedPicture(before), BorderedPicture(scene(3, 61, 31)), 0.5
    )
    assert made.same_format(before)


def test_a_cpu_with_no_wide_vectors_synthesises_the_same():
    program = (
        "from tests.inference.test_synthesis_kernel import *;"
        "from confvfi.inference.cpu.lanes import LANES;"
        "test_neighbours_may_move_far_apart_and_out_of_the_picture(3); assert LANES == 8"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], env=generic, check=True)
