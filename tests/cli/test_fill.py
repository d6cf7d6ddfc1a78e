import json
import signal
import subprocess
import sys
import time
from fractions import Fraction

import pytest
import typer

from confvfi.cli.options import parse_fps
from tests.footage import read_video, scene, write_video

FILL = [sys.executable, "-c", "from confvfi.cli.main import main; main()", "fill"]


def test_the_summary_comes_as_json(tmp_path):
    source = write_video(tmp_path / "a.mkv", [scene(0), scene(2)], rate=10)
    command = [*FILL, source, tmp_path / "b.y4m", "--fps", "20", "--json"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (summary["real"], summary["interpolated"], summary["held"]) == (2, 1, {"end": 1})
    assert len(read_video(tmp_path / "b.y4m")) == 4


def test_bad_input_gets_one_line(tmp_path):
    done = subprocess.run([*FILL, "no.mp4", "b.mp4"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "confvfi: no.mp4 does not exist\n")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_termination_leaves_no_half_file(tmp_path, stop):
    source = write_video(tmp_path / "a.mkv", [scene(n % 2) for n in range(400)], rate=2)
    heeding = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL);"  # even under nohup
    command = [*FILL[:2], heeding + FILL[2], "fill", source, tmp_path / "b.mp4", "--fps", "240"]
    with subprocess.Popen(command) as process:
        while not any(path.stat().st_size for path in tmp_path.glob(".*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
    assert process.returncode != 0
    assert list(tmp_path.iterdir()) == [source]


def test_rates():
    assert parse_fps("29.97") == parse_fps("30000/1001") == Fraction(30000, 1001)
    assert parse_fps("12.5") == Fraction(25, 2)
    for text in ("0", "-5", "nan", "1/0", "fast", "1000"):
        with pytest.raises(typer.BadParameter):
            parse_fps(text)
