"""How much of the machine this process may use, and how many CPU workers that allows."""

import math
import os
import sys
from pathlib import Path

WORKER_BYTES = 250 * 2**20

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUP = Path("/proc/self/cgroup")


def default_cpu_workers() -> int:
    """Codecs need most of the cores, and streams most of the memory."""
    cores = usable_cores()
    return max(1, min(cores // 2, 4), min(cores // 3, usable_memory() // 4 // WORKER_BYTES))


def usable_cores() -> int:
    """Within its affinity and any CPU quota, such as a container's or a systemd unit's."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    quotas = [math.ceil(quota / period) for quota, period in _limits("cpu.max")]
    return min([len(os.sched_getaffinity(0)), *quotas])


def usable_memory() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *(limit for (limit,) in _limits("memory.max"))])


def _limits(name: str) -> list[list[int]]:
    """Those of its cgroup (version 2) and of each one above it."""
    lines = _OWN_CGROUP.read_text().splitlines() if _OWN_CGROUP.exists() else []
    own = Path(next((line[4:] for line in lines if line.startswith("0::/")), ""))
    files = (_CGROUPS / group / name for group in (own, *own.parents))
    limits = (file.read_text().split() for file in files if file.exists())
    return [list(map(int, limit)) for limit in limits if limit[0] != "max"]
