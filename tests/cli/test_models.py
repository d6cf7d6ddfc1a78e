import json

from tests.cli.running import invoke


def test_models_are_listed_with_their_scores():
    rows = {row["model"]: row for row in json.loads(invoke("models", "--json").output)}
    assert (rows["pmcrnet-nano"]["use"], rows["stdcnet-paper"]["use"]) == ("auto", "train it")
    assert rows["pmcrnet"]["psnr"] > rows["pmcrnet-nano"]["psnr"]
    assert "pmcrnet-nano" in invoke("models").output


def test_bench_times_a_model():
    options = "--model", "auto", "--size", "64x48", "--seconds", 0, "--json"
    (row,) = json.loads(invoke("bench", *options).output)
    assert (row["model"], row["size"]) == ("pmcrnet-nano", "64x48")
    assert 0 < row["p50_ms"] <= row["p99_ms"]
