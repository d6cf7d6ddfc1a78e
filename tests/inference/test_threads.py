"""A worker warms one size up while it makes frames of another, and a GPU makes several at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from confvfi.inference.interpolator import load_interpolator
from tests.footage import scene


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_frames_in_flight_together_are_those_made_alone(device):
    model = load_interpolator("pmcrnet-nano", device, 1)
    pairs = [[scene(time, seed=seed) for time in (0, 2)] for seed in range(10)]
    alone = [model.render(*map(model.prepare, pair), 0.5) for pair in pairs]
    with ThreadPoolExecutor(1) as beside:
        warm_ups = beside.submit(lambda: [model.warm_up(width, 96) for width in (158, 200, 160)])
        for _ in iter(warm_ups.done, True):
            begun = [model.begin(*map(model.prepare, pair), 0.5) for pair in pairs]
            for finish, expected in zip(begun, alone, strict=True):
                assert np.array_equal(finish().y, expected.y)
    warm_ups.result()
