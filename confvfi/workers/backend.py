"""The real models, as a `protocol.Backend`."""

from confvfi.inference.devices import find_devices
from confvfi.inference.interpolator import load_interpolator
from confvfi.models.registry import ranked, real_time, resolve, shipped

__all__ = [
    "find_devices",
    "gpu_memory",
    "load_interpolator",
    "ranked",
    "real_time",
    "resolve",
    "shipped",
]


def gpu_memory(device: str) -> int:
    """Asked only in a worker on a GPU, which has torch loaded already."""
    import torch

    return torch.cuda.memory_reserved(device)
