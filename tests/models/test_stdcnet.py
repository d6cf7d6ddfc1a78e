"""The shipped STDC-Net, and its folded convolutions."""

import pytest
import torch
import torch.nn.functional as F

from confvfi.inference.tensors import to_planes
from confvfi.models import stdcnet_guided
from confvfi.models.build import load_network
from confvfi.models.folding import FoldedConv3d, FoldedConvTranspose3d
from confvfi.models.network import RelativeTimes
from confvfi.models.planes import render, working_image
from confvfi.models.registry import resolve
from tests.footage import scene


@pytest.mark.parametrize("frames", [2, 3])
def test_a_folded_convolution_is_the_3d_one(frames):
    clip = torch.rand(2, 4, frames, 6, 8)
    down, up = FoldedConv3d(4, 5, 2), FoldedConvTranspose3d(4, 5)
    torch.testing.assert_close(down(clip), F.conv3d(clip, down.weight, down.bias, (1, 2, 2), 1))
    expected = F.conv_transpose3d(clip, up.weight, up.bias, (1, 2, 2), 1, (0, 1, 1))
    torch.testing.assert_close(up(clip), expected)


@torch.no_grad()
def test_tiles_leave_no_seams(monkeypatch):
    network = load_network(resolve("stdcnet"))
    planes = [to_planes(scene(time, 136, 100)) for time in (0, 1, -1)]
    geometry = network.config.geometry(100, 136)
    images = torch.cat([working_image(each, geometry) for each in planes])
    timing = RelativeTimes(*torch.tensor([0.3, -1]).view(2, 1, 1, 1, 1))
    whole = render(network(images, timing)[-1], *planes[:2], geometry, True).luma
    monkeypatch.setattr(stdcnet_guided, "_TILE", 64)
    tiled = render(network(images, timing)[-1], *planes[:2], geometry, True).luma
    assert 0 < 255 * (tiled - whole).abs().max() < 1
