"""Which devices there are. A machine with no NVIDIA driver is answered without loading torch."""

import re
import shutil
import subprocess
import sys
from functools import cache

from confvfi.errors import ConfvfiError


def find_devices(device: str) -> list[str]:
    """The torch devices that `auto`, `cpu`, `cuda` or `cuda:N` stands for."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise ConfvfiError(f"no device {device!r}: give auto, cpu, cuda or cuda:N")
    gpus = [] if device == "cpu" else [f"cuda:{index}" for index in range(_count_gpus())]
    if device in ("auto", "cpu"):
        return gpus or ["cpu"]
    if chosen := [gpu for gpu in gpus if device in ("cuda", gpu)]:
        return chosen
    raise ConfvfiError(f"no device {device}: torch finds {len(gpus)} CUDA devices here")


@cache
def _count_gpus() -> int:
    if torch := sys.modules.get("torch"):
        return int(torch.cuda.device_count())
    if not shutil.which("nvidia-smi"):
        return 0
    # In a process of its own, so that a server which only hands out work stays small.
    program = [sys.executable, "-c", "import torch; print(torch.cuda.device_count())"]
    return int(subprocess.run(program, capture_output=True, check=True).stdout)
