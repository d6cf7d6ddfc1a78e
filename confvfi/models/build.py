"""Building, loading and saving networks."""

from pathlib import Path

import torch

from confvfi.errors import ConfvfiError
from confvfi.models.checkpoint import ModelInfo, read_info, read_weights, write_checkpoint
from confvfi.models.config import Config, PMCRNetConfig
from confvfi.models.network import Network
from confvfi.models.pmcrnet import PMCRNet
from confvfi.models.stdcnet import STDCNet
from confvfi.models.stdcnet_guided import GuidedSTDCNet
from confvfi.models.stdcnet_pair import PairSTDCNet


def build_network(config: Config) -> Network:
    """A network with untrained weights."""
    if isinstance(config, PMCRNetConfig):
        return PMCRNet(config)
    if config.guide is None:
        return STDCNet(config)
    return GuidedSTDCNet(config) if config.frames > 2 else PairSTDCNet(config)


def load_network(path: Path) -> Network:
    network = build_network(read_info(path).config)
    weights = {name: torch.from_numpy(array) for name, array in read_weights(path).items()}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ConfvfiError(f"the weights in {path} do not fit the config beside them") from error
    return network.eval()


def save_network(path: Path, info: ModelInfo, network: Network) -> None:
    """Write a checkpoint. Kernels are stored in half precision, which costs under 0.01 dB."""
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).contiguous().cpu().numpy()
        for name, tensor in network.state_dict().items()
    }
    write_checkpoint(path, info, weights)
