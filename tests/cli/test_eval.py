import json
import re
import shutil

import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from confvfi.cli import eval as command
from confvfi.errors import ConfvfiError
from confvfi.models.checkpoint import read_info
from confvfi.models.registry import resolve
from tests.footage import scene, write_video


def evaluate(*arguments):
    app = typer.Typer()
    app.command()(command.evaluate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "<b>pan.mkv", [scene(n) for n in range(12)])


def test_scores_and_a_self_contained_report(clip, tmp_path):
    report = tmp_path / "report.html"
    scores = json.loads(evaluate(tmp_path, "--model", "pmcrnet-nano", "--json", "--html", report))
    means = scores["means"]["all patterns"]
    assert list(means) == ["hold", "blend", "dis", "minterpolate", "pmcrnet-nano"]
    assert means["pmcrnet-nano"]["psnr"] > means["blend"]["psnr"]
    assert [each["group"] for each in scores["clips"]] == ["half", "third", "bursts"]
    page = report.read_text("utf-8")
    assert "&lt;b&gt;pan" in page
    assert "<b>pan" not in page
    assert set(re.findall(r'alt="[^"]*?(\w+)"', page)) == {"frame", "up", "error", "flow", "mask"}
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_the_published_figure_stands_beside_middlebury(tmp_path):
    for time, name in enumerate(["data/a/frame10", "gt-interp/a/frame10i11", "data/a/frame11"]):
        path = tmp_path / f"other-{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), np.dstack(scene(time, chroma=(1, 1)).planes))
    assert re.search(r"PMCRNet paper +37\.35", evaluate(tmp_path, "--peers", "blend"))


def test_a_score_is_recorded_in_the_checkpoint(clip, tmp_path):
    mine = shutil.copy(resolve("pmcrnet-nano"), tmp_path / "mine.safetensors")
    arguments = ["--model", mine, "--peers", "", "--patterns", "half", "--record", "--json"]
    means = json.loads(evaluate(clip, *arguments))["means"]["half"]
    quality = read_info(mine).quality
    gain = means[str(mine)]["psnr"] - means["blend"]["psnr"]
    assert quality.gain_over_blend == pytest.approx(gain, abs=0.01)
    assert quality.cpu_ms > 0


@pytest.mark.parametrize("option", ["--peers", "--metrics", "--patterns", "--model"])
def test_an_unknown_name_is_refused(clip, option):
    with pytest.raises(ConfvfiError, match="nope"):
        evaluate(clip, option, "nope")
