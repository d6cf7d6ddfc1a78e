import json
import subprocess
import sys

WITHOUT_CODECS = """
import sys
sys.modules.update(av=None, aiortc=None)
from confvfi.cli.main import main
main()
"""


def test_the_pool_suite_runs_without_codecs_and_labels_a_simulated_device():
    options = "bench --suite pool --device simulated --size 320x180 --streams 4 --seconds 1 --json"
    command = [sys.executable, "-c", WITHOUT_CODECS, *options.split()]
    [row] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (row["device"], row["streams"], row["own_fps"]) == ("1 simulated", 4, 1190)
    assert 0 < row["fps"] <= 60
    assert row["p50_ms"] > row["own_ms"]
