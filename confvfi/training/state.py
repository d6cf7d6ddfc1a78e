"""The training state: all that a killed run needs to go on exactly. Nothing is pickled."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.optim import Optimizer

from confvfi.errors import ConfvfiError
from confvfi.models.checkpoint import replace_file
from confvfi.models.config import config_from_json, config_to_json
from confvfi.training.resuming import read_state_header


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    first_psnr: float | None = None  # on the validation footage, before any step


def save_state(
    path: Path,
    plan: dict[str, Any],
    position: Position,
    network: nn.Module,
    optimisers: list[Optimizer],
) -> None:
    tensors = dict(network.state_dict())
    for name, state in _optimiser_states(network, optimisers):
        tensors |= {f"{name}/{key}": value for key, value in state.items()}
    header = {"plan": json.dumps(plan), "position": json.dumps(asdict(position))}
    replace_file(path, save({name: t.contiguous() for name, t in tensors.items()}, header))


def restore_state(
    path: Path, plan: dict[str, Any], network: nn.Module, optimisers: list[Optimizer]
) -> Position:
    header = read_state_header(path)
    saved, wanted = header["plan"], json.loads(json.dumps(plan))
    # An earlier release's config lacks the newer fields, which take their defaults.
    saved["model"] = json.loads(json.dumps(config_to_json(config_from_json(saved["model"]))))
    if changed := [key for key in wanted if wanted[key] != saved.get(key, wanted[key])]:
        raise ConfvfiError(
            f"{path.parent} holds a run with another {', '.join(changed)}: "
            "repeat that run's options to resume it, or choose another output folder"
        )
    tensors = load_file(path)
    network.load_state_dict({name: t for name, t in tensors.items() if "/" not in name})
    parameters = dict(network.named_parameters())
    states = dict(_optimiser_states(network, optimisers))
    for name, tensor in tensors.items():
        owner, _, key = name.partition("/")
        if key:
            parameter = parameters[owner]
            # Fused optimisers need their state laid out in memory like the parameter.
            like = parameter.detach().clone() if tensor.ndim else parameter.new_empty(())
            states[owner][key] = like.copy_(tensor)
    return Position(**header["position"])


def _optimiser_states(
    network: nn.Module, optimisers: list[Optimizer]
) -> Iterator[tuple[str, dict[str, Tensor]]]:
    names = {parameter: name for name, parameter in network.named_parameters()}
    for optimiser in optimisers:
        for parameter in optimiser.param_groups[0]["params"]:
            yield names[parameter], optimiser.state[parameter]
