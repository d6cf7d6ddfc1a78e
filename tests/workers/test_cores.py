import os
import sys

import pytest

from confvfi.workers import cores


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
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert cores.usable_cores() == expected
