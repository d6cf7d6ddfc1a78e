import asyncio
import os
import signal
import time
from contextlib import contextmanager

import numpy as np

from confvfi.media.picture import Picture
from confvfi.workers.pool import WorkerPool


def fake_pool(workers=1, **options):
    return WorkerPool(workers=workers, backend="tests.workers.fake_backend", **options)


def flat(value, width=64, height=36):
    chroma = (height + 1) // 2, (width + 1) // 2
    return Picture(*(np.full(s, value, np.uint8) for s in ((height, width), chroma, chroma)))


def soon(seconds=20):
    return time.monotonic() + seconds


async def until(condition, seconds=60):
    give_up = soon(seconds)
    while not condition():
        assert time.monotonic() < give_up
        await asyncio.sleep(0.01)


async def warm_stream(pool, picture=None, model=None):
    stream = pool.open_stream(model)
    stream.add(picture or flat(0))
    await until(lambda: stream.model)
    return stream


@contextmanager
def paused(pool):
    """The first worker reads together all that is sent meanwhile."""
    pid = pool.status()[0].pid
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    yield
    os.kill(pid, signal.SIGCONT)
