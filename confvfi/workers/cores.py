"""How much of the machine this process may use."""

import math
import os
import sys
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Within its affinity and any CPU quota, such as a container's or a systemd unit's."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *_quotas()])


def _quotas() -> list[int]:
    """Those of its cgroup (version 2) and of each one above it, in whole cores."""
    lines = _OWN_CGROUP.read_text().splitlines() if _OWN_CGROUP.exists() else []
    own = Path(next((line[4:] for line in lines if line.startswith("0::/")), ""))
    files = (_CGROUPS / group / "cpu.max" for group in (own, *own.parents))
    limits = (file.read_text().split() for file in files if file.exists())
    return [math.ceil(int(quota) / int(period)) for quota, period in limits if quota != "max"]
