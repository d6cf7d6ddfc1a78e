import os
import sys

import pytest

from confvfi.workers import resources


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")
@pytest.mark.parametrize(
    ("group", "limits", "expected"),
    [
        ("0::/", {"": "150000 100000"}, 2),
        ("0::/", {"": "max 100000"}, 64),
        ("0::/a/b", {"a": "400000 100000", "a/b": "max 100000"}, 4),
        ("0::/a/b", {"a/b": "9000000 100000"}, 64),
        ("3:cpu:/a", {}, 64),
    ],
)
def test_the_tightest_quota_limits_the_cores(tmp_path, monkeypatch, group, limits, expected):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "own").write_text(f"{group}\n")
    for folder, limit in limits.items():
        (tmp_path / folder / "cpu.max").write_text(f"{limit}\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert resources.usable_cores() == expected


@pytest.mark.parametrize(
    ("cores", "gigabytes", "expected"),
    [(1, 8, 1), (2, 8, 1), (8, 2, 4), (24, 64, 8), (96, 256, 32), (96, 8, 8)],
)
def test_a_large_host_gets_the_workers_that_fit(monkeypatch, cores, gigabytes, expected):
    monkeypatch.setattr(resources, "usable_cores", lambda: cores)
    monkeypatch.setattr(resources, "usable_memory", lambda: gigabytes * 2**30)
    assert resources.default_cpu_workers() == expected


def test_a_containers_limit_is_the_usable_memory(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000000\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    assert resources.usable_memory() == 1000000
