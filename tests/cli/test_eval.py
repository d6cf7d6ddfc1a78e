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
    assert quality.detail == pytest.approx(means[str(mine)]["detail"], abs=0.01)


def scores_of(*arguments):
    return json.loads(
        evaluate(*arguments, "--peers", "hold,blend", "--patterns", "third", "--json")
    )


def test_an_unreadable_clip_is_skipped_unless_it_is_the_only_one(clip, caplog):
    (broken := clip.with_name("a.mp4")).write_text("not a video")
    scores = scores_of(clip.parent)
    assert [each["name"] for each in scores["clips"]] == [clip.name]
    assert "a.mp4" in scores["skipped"][0]
    assert "Skipping a.mp4" in caplog.text
    with pytest.raises(ConfvfiError, match=r"a\.mp4"):
        evaluate(broken)


def test_clips_of_one_name_are_told_apart(clip, tmp_path):
    for folder in "ann", "bo":
        (tmp_path / folder).mkdir()
        shutil.copy(clip, tmp_path / folder / "call.mkv")
    names = [each["name"] for each in scores_of(tmp_path, tmp_path / "bo")["clips"]]
    assert names == [clip.name, "ann/call.mkv", "bo/call.mkv"]


@pytest.mark.parametrize(
    ("times", "options", "fault"),
    [
        ([n // 3 * 3 for n in range(15)], {}, "frames are repeats"),
        (range(12), {"rate": 10}, "only 10 frames a second"),
        (range(9), {"indices": [0, 1, 2, 5, 6, 7, 10, 11, 12]}, "missing at 2 places"),
    ],
)
def test_footage_that_is_already_choppy_gets_a_warning(clip, tmp_path, times, options, fault):
    write_video(tmp_path / "choppy.mkv", [scene(time) for time in times], **options)
    (warning,) = scores_of(tmp_path)["warnings"]
    assert re.search(f"choppy.mkv is already choppy .*{fault}", warning)


@pytest.mark.parametrize("codec", ["vp8", "h264"])
def test_the_kept_frames_can_go_through_a_codec(tmp_path, codec):
    clip = write_video(tmp_path / "odd.mkv", [scene(n, 161, 97, depth=10) for n in range(12)])
    clean, coded = (
        scores_of(clip, *options)["means"]["third"]["pmcrnet-nano"]["psnr"]
        for options in ((), ("--compress", f"{codec}:100"))
    )
    assert 28 < coded < clean - 1


@pytest.mark.lpips
def test_differences_are_shown_from_a_baseline(clip):
    options = "--metrics", "detail,lpips", "--baseline", "blend"
    scores = scores_of(clip, *options)
    differences = scores["differences"]["third"]
    assert differences["hold"]["psnr"] < differences["blend"]["psnr"] == 0
    assert differences["pmcrnet-nano"]["lpips"] < 0
    table = evaluate(clip, *options, "--peers", "blend", "--patterns", "third")
    assert re.search(r"pmcrnet-nano +[\d.]+ +\+[\d.]+ +[\d.]+ +[\d.]+ +-\d+%", table)


@pytest.mark.parametrize(
    "option", ["--peers", "--metrics", "--patterns", "--model", "--baseline", "--compress"]
)
def test_an_unknown_name_is_refused(clip, option):
    with pytest.raises(ConfvfiError, match="nope"):
        evaluate(clip, option, "nope")
