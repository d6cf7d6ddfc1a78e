import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from confvfi.errors import ConfvfiError
from confvfi.workers import worker
from confvfi.workers.reports import Miss
from tests.workers.fake_backend import (
    CRASH,
    EXHAUST,
    FATAL_WIDTH,
    FREEZING_WIDTH,
    HANG,
    RAISE,
    SLOW_WIDTH,
)
from tests.workers.helpers import fake_pool, flat, soon, until, warm_stream

SERVER = f"""
import asyncio
from tests.workers.helpers import *

async def main():
    async with fake_pool() as pool:
        stream = await warm_stream(pool)
        await stream.render(flat(0), flat({HANG}), 0.5, soon(0.2))
        print(pool.status()[0].pid, flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""


def open_descriptors():
    return len(list(Path("/dev/fd").iterdir()))


def running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize("fault", [CRASH, HANG, EXHAUST], ids=["crash", "hang", "memory"])
async def test_a_lost_worker_is_replaced_while_others_go_on(fault, monkeypatch):
    monkeypatch.setattr(worker, "HANG_SECONDS", 1.0 if fault == HANG else 60.0)
    async with fake_pool(workers=2) as pool:
        stream, elsewhere = await warm_stream(pool), await warm_stream(pool)
        old_pid, before, after = pool.status()[0].pid, flat(0), flat(20)
        await stream.render(before, after, 0.5, soon())
        doomed = [stream.render(before, picture, 0.5, soon()) for picture in (flat(fault), after)]
        assert (await elsewhere.render(before, after, 0.5, soon())).y[0, 0] == 10
        assert await asyncio.gather(*doomed) == [Miss.WORKER_DOWN] * 2
        assert pool.ready
        await until(lambda: stream.model)
        assert (await stream.render(before, after, 0.5, soon())).y[0, 0] == 10
        assert [status.restarts for status in pool.status()] == [1, 0]
        assert not running(old_pid)


async def test_a_worker_killed_while_idle_is_replaced():
    async with fake_pool() as pool:
        os.kill(pool.status()[0].pid, signal.SIGKILL)
        await until(lambda: pool.status()[0].restarts == 1 and pool.ready)


async def test_one_streams_error_touches_no_other(caplog):
    async with fake_pool() as pool:
        stream, other = await warm_stream(pool), await warm_stream(pool)
        assert await stream.render(flat(0), flat(RAISE), 0.5, soon()) is Miss.FAILED
        stream.set_model("corrupt")
        await until(lambda: "the checkpoint is corrupt" in caplog.text)
        assert await stream.render(flat(0), flat(20), 0.5, soon()) is Miss.FAILED
        assert (await other.render(flat(0), flat(20), 0.5, soon())).y[0, 0] == 10
        assert pool.status()[0].restarts == 0
    assert "ValueError: a bad frame" in caplog.text


async def test_a_slow_warm_up_is_not_a_hang(monkeypatch):
    monkeypatch.setattr(worker, "HANG_SECONDS", 1.0)
    async with fake_pool() as pool:
        await warm_stream(pool, flat(0, SLOW_WIDTH))
        assert pool.status()[0].restarts == 0


async def test_a_worker_that_freezes_in_a_warm_up_is_replaced_as_soon_as_any_other(monkeypatch):
    monkeypatch.setattr(worker, "HANG_SECONDS", 1.5)
    async with fake_pool() as pool:
        pool.open_stream().add(flat(0, FREEZING_WIDTH))
        await until(lambda: pool.status()[0].restarts, seconds=12)


async def test_a_pool_whose_worker_is_silent_while_loading_is_not_ready(monkeypatch):
    monkeypatch.setattr(worker, "HANG_SECONDS", 0.5)
    async with fake_pool() as pool:
        pool.open_stream("fine").add(flat(0, FREEZING_WIDTH))
        await until(lambda: not pool.ready, seconds=12)
        assert pool.status()[0].restarts == 0


async def test_sigterm_is_left_to_the_parent_from_a_workers_first_moment():
    pool = fake_pool()
    starting = asyncio.create_task(pool.start())
    await until(lambda: pool.status()[0].pid)
    os.kill(pool.status()[0].pid, signal.SIGTERM)
    await starting
    os.kill(pool.status()[0].pid, signal.SIGTERM)
    stream = await warm_stream(pool)
    assert (await stream.render(flat(0), flat(20), 0.5, soon())).y[0, 0] == 10
    assert pool.status()[0].restarts == 0
    await pool.close()


async def test_a_size_that_kills_its_worker_is_given_up():
    async with fake_pool() as pool:
        fatal, other = pool.open_stream(), await warm_stream(pool)
        picture = flat(0, FATAL_WIDTH)
        fatal.add(picture)
        await until(lambda: pool.status()[0].restarts == 2 and other.model)
        assert await fatal.render(picture, picture, 0.5, soon()) is Miss.FAILED
        assert (await other.render(flat(0), flat(20), 0.5, soon())).y[0, 0] == 10


async def test_a_failed_start_names_its_cause():
    pool = fake_pool(workers=2, model="corrupt")
    with pytest.raises(ConfvfiError, match="the checkpoint is corrupt"):
        await pool.start()
    assert [status.state for status in pool.status()] == ["stopped"] * 2


async def test_closing_leaves_no_process_or_descriptor():
    descriptors = open_descriptors()
    async with fake_pool() as pool:
        stream = await warm_stream(pool)
        pid = pool.status()[0].pid
        await stream.render(flat(0), flat(HANG), 0.5, soon(0.1))
    assert not running(pid)
    assert open_descriptors() <= descriptors


def test_nothing_outlives_a_killed_server():
    root = Path(__file__).parents[2]
    server = subprocess.Popen([sys.executable, "-c", SERVER], stdout=subprocess.PIPE, cwd=root)
    try:
        assert int(server.stdout.readline()) != server.pid
    finally:
        server.kill()
    server.communicate(timeout=30)  # the busy worker shares this pipe, and must let go of it
    assert not list(Path("/dev/shm").glob("confvfi-*"))
