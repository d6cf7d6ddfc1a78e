import os
import shutil
from importlib.util import find_spec

import pytest


def pytest_collection_modifyitems(items):
    """A test that mostly waits is split in two, and the rest of the suite runs in between."""
    items.sort(key=lambda item: bool(item.get_closest_marker("last")))
    items.sort(key=lambda item: not item.get_closest_marker("first"))


def pytest_runtest_setup(item):
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    if item.get_closest_marker("lpips") and not find_spec("lpips"):
        stop("the lpips extra is not installed")
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                stop(f"{program} is not on PATH")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
