import subprocess
from functools import cache

import pytest

from confvfi.recordings import pipeline
from tests.footage import scene, write_video

_load_once = cache(pipeline.load_interpolator)


@pytest.fixture
def fill(tmp_path, monkeypatch):
    """Fills a file into `name` with the real model. Gives the output's path and the summary."""
    monkeypatch.setattr(pipeline, "load_interpolator", _load_once)

    def run(source, name="out.y4m", **options):
        target = tmp_path / name
        return target, pipeline.fill_file(source, target, pipeline.FillOptions(**options))

    return run


@pytest.fixture
def choppy(tmp_path):
    """One second at 10 fps, lossless."""
    return write_video(tmp_path / "choppy.mkv", [scene(3 * n) for n in range(10)], rate=10)


@pytest.fixture
def ffmpeg(tmp_path):
    """Runs ffmpeg in the test's folder, and gives the path that is its last argument."""

    def run(arguments):
        words = arguments.split()
        subprocess.run(["ffmpeg", "-v", "error", *words], cwd=tmp_path, check=True)
        return tmp_path / words[-1]

    return run
