import pytest
import torch

from confvfi.inference.tensors import to_planes
from confvfi.models.network import RelativeTimes
from confvfi.models.planes import Planes, blur
from confvfi.training.batches import Batch
from confvfi.training.perceptual import PerceptualLoss
from confvfi.training.recipes import Recipe
from tests.footage import scene


@pytest.mark.parametrize(
    "term", ["detail_weight", pytest.param("lpips_weight", marks=pytest.mark.lpips)]
)
def test_each_term_pushes_a_soft_frame_towards_a_sharp_one(term):
    torch.manual_seed(0)
    truth = to_planes(scene(0, 48, 48))
    inputs = Planes(*(plane.repeat(3, 1, 1, 1) for plane in truth))
    batch = Batch(inputs, truth, RelativeTimes(*torch.tensor([0.5, 0]).view(2, 1, 1, 1, 1)), 1)
    loss = PerceptualLoss(Recipe(steps=1, crops=((48, 1),), **{term: 1}), torch.device("cpu"))
    softness = torch.ones((), requires_grad=True)
    soft = loss(truth.luma.lerp(blur(truth.luma), softness), batch)
    soft.backward()
    assert soft > loss(truth.luma, batch) + 0.1
    assert softness.grad > 0
