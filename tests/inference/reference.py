"""The plain PyTorch model, which every fast path is held to."""

import numpy as np
import torch

from confvfi.inference.tensors import to_levels, to_planes
from confvfi.models.build import load_network
from confvfi.models.network import RelativeTimes
from confvfi.models.planes import render, working_image
from tests.footage import scene


def accelerating(earlier_t, **shape):
    """The frames before, after and earlier."""
    return [scene(3 * time + time * time / 2, **shape) for time in (0, 1, earlier_t)]


@torch.no_grad()
def assert_is_pytorchs(made, path, pictures, t, earlier_t):
    network = load_network(path)
    geometry = network.config.geometry(made.height, made.width)
    planes = [to_planes(picture) for picture in pictures]
    images = torch.cat([working_image(each, geometry) for each in planes])
    timing = RelativeTimes(*torch.tensor([t, earlier_t]).reshape(2, 1, 1, 1, 1))
    luma, chroma = render(network(images, timing)[-1], *planes[:2], geometry, network.config.cubic)
    for plane, expected in zip(made.planes, [luma[0, 0], *chroma[0]], strict=True):
        error = np.abs(plane - to_levels(expected, made.peak).numpy()) * 255 / made.peak
        assert error.max() <= 2  # the layers may run in 16 bits
        assert error.mean() < 0.05
