"""The benchmark of live streams."""

import pytest

from confvfi.errors import ConfvfiError
from confvfi_server.bench.capacity import healthy
from confvfi_server.bench.capacity import suite as streams
from confvfi_server.bench.capacity.suite import Plan, Trial, most_that_hold, streams_suite


@pytest.mark.parametrize("capacity", [0, 1, 2, 5, 8, 70])
async def test_the_search_finds_the_most_streams_to_a_tenth(capacity):
    tried = []

    async def attempt(count):
        tried.append(count)
        return Trial(count, 100 if count <= capacity else 90, *[0] * 6)

    best = await most_that_hold(attempt)
    assert 0.9 * capacity <= best.streams * best.holds <= capacity
    assert len(tried) == len(set(tried)) <= 12


async def test_a_near_miss_gets_one_more_try():
    results = iter([(1, 98), (1, 100), (2, 97), (2, 98)])

    async def attempt(count):
        return Trial(*next(results), *[0] * 6)

    assert (await most_that_hold(attempt)).streams == 1
    assert next(results, None) is None


def test_real_calls_are_filled_and_measured(monkeypatch):
    monkeypatch.setattr(streams, "_SETTLING_SECONDS", 1.5)
    [row] = streams_suite(["auto"], [(320, 180)], "cpu", Plan(seconds=1, viewers=2, streams=1))
    assert (row["size"], row["streams"], row["filling"]) == ("320x180", 1, 1)
    assert 0 < row["on_time_pct"] <= 100
    assert min(row["cpu_pct"] - row["of_it_workers"], row["memory_mb"], row["load_cpu_pct"]) > 0


def test_healthy_streams_are_measured_and_the_server_is_stopped_for_a_moment(monkeypatch):
    monkeypatch.setattr(healthy, "_SETTLING_SECONDS", 0.5)
    monkeypatch.setattr(healthy, "_AFTERMATH_SECONDS", 0.5)
    rows = healthy.healthy_suite("auto", [(320, 180)], "cpu", Plan(seconds=1, streams=2))
    assert [row["server"] for row in rows] == ["confvfi", "MediaMTX"][: len(rows)]
    assert rows[0]["cpu_pct"] > 0
    for row in rows:
        assert row["fps"] > 0
        assert row["longest_stopped_ms"] >= 1000 * healthy.PAUSE_SECONDS


def test_a_size_that_video_cannot_have_is_refused():
    with pytest.raises(ConfvfiError, match="not 641x360"):
        streams_suite(["auto"], [(641, 360)], "cpu", Plan())
