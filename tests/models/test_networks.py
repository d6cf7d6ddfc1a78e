import pytest
import torch

from confvfi.models.build import build_network
from confvfi.models.config import STDCNetConfig
from confvfi.models.network import RelativeTimes
from confvfi.models.pmcrnet import ChannelShuffle
from confvfi.models.registry import CONFIGS
from confvfi.models.stfe import mix_along


def timing(t, earlier=0.0):
    return RelativeTimes(torch.full((1, 1, 1, 1), t), torch.full((1, 1, 1, 1), earlier))


def parameters(name):
    with torch.device("meta"):
        return sum(p.numel() for p in build_network(CONFIGS[name]).parameters())


def test_the_published_pmcrnet_has_the_papers_size():
    assert parameters("pmcrnet-paper") == 6_204_272


def test_the_published_stdcnet_has_the_papers_stages_and_kernel():
    with torch.device("meta"):
        network = build_network(CONFIGS["stdcnet-paper"])
    assert [len(stage) - 1 for stage in network.features.stages] == [4, 3, 8, 3]
    assert [stage[0].out_channels for stage in network.features.stages] == [64, 128, 256, 512]
    assert network.heads["alpha"][-1].out_channels == 25


@pytest.mark.parametrize("name", CONFIGS)
def test_every_network_blends_with_weights_that_sum_to_one_and_trains_every_layer(name):
    torch.manual_seed(0)
    network = build_network(CONFIGS[name])
    with torch.no_grad():
        for parameter in network.parameters():
            if not parameter.any():  # output layers start at zero, which would hide the rest
                parameter.normal_(std=0.01)
    result = network(torch.rand(3, 3, 32, 64), timing(0.3, -1.0))[-1]

    assert torch.allclose(result.weights.sum(1), torch.tensor(1.0), atol=1e-5)
    fields = [field for field in result[:4] if field is not None]
    sum(field.square().sum() for field in fields).backward()
    learning = {key: p for key, p in network.named_parameters() if p.requires_grad}
    assert [key for key, p in learning.items() if p.grad is None or not p.grad.any()] == []


def test_pmcrnet_estimates_every_level():
    estimates = build_network(CONFIGS["pmcrnet-paper"])(torch.rand(3, 3, 32, 48), timing(0.5))
    assert [e.weights.shape[-1] for e in estimates] == [6, 12, 24, 48]


def test_an_untrained_deformable_kernel_is_the_plain_grid():
    config = STDCNetConfig(widths=(8, 16, 16, 32), depths=(1, 1, 1, 1), kernel=3)
    (result,) = build_network(config)(torch.rand(3, 3, 32, 32), timing(0.5))
    grid = [[x, y] for y in (-1, 0, 1) for x in (-1, 0, 1)]
    assert result.offsets[0, :, :, 5, 5].tolist() == grid * 2


def test_channel_shuffle_interleaves_the_groups():
    shuffled = ChannelShuffle(3)(torch.arange(6.0).reshape(1, 6, 1, 1))
    assert shuffled.flatten().tolist() == [0, 2, 4, 1, 3, 5]


def test_a_pathway_mixes_one_chunk_of_positions_and_channels_at_a_time():
    features = torch.zeros(1, 1, 1, 10, 8)  # ten is not a multiple of the chunk length
    features[..., 5, 3] = 1
    mixed = mix_along(features, 3, 4, lambda piece: piece.sum(-1, keepdim=True).expand_as(piece))
    expected = torch.zeros_like(features)
    expected[..., 4:8, 2:4] = 1
    assert torch.equal(mixed, expected)
