"""Runs a file of test cases in a network namespace of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

_NAMESPACE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
_NETWORK = """
ip link set lo up
ip link add call0 type veth peer name call1
ip address add 10.99.0.1/24 dev call0
ip link set call0 up
ip link set call1 up
exec "$@"
"""


def run_cases(*names):
    if subprocess.run([*_NAMESPACE, "sh", "-ec", _NETWORK, "-", "true"]).returncode:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("this user may not make a network namespace")
    cases = map(Path(__file__).with_name, names)
    command = [sys.executable, "-m", "pytest", "-qs", "--tb=short", "-pno:cacheprovider", *cases]
    assert subprocess.run([*_NAMESPACE, "sh", "-ec", _NETWORK, "-", *command]).returncode == 0
