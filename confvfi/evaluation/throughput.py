"""The pool suite: what a worker pool delivers of its devices' own rate. Needs no av or aiortc."""

import asyncio
import gc
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from confvfi.evaluation import simulated_gpu
from confvfi.evaluation.speed import measure, panning_pictures
from confvfi.heap import keep_freed_memory
from confvfi.inference.devices import find_devices
from confvfi.media.picture import Picture
from confvfi.workers.pool import WorkerPool
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream

STREAM_FPS = 15  # real frames, each of which asks for one new frame
DEADLINE = 0.05
RAMP_SECONDS = 2.0
FULL_LOAD = 0.95  # of the devices' own rate: 75 streams on the simulated one
SLOWDOWN = 3  # at which two cores can feed two simulated devices

Row = dict[str, object]


class PoolCase(NamedTuple):
    """A pool, its devices' own speed, and the demand on them: a `load` of 0 is a lone stream."""

    label: str
    model: str
    size: tuple[int, int]
    pool: Callable[[], WorkerPool]
    own_fps: float
    own_ms: float
    load: float = 0.0


def pool_suite(
    models: Sequence[str],
    sizes: Sequence[tuple[int, int]],
    device: str,
    seconds: float,
    streams: int | None,
    report: Callable[[int, int], None],
) -> list[Row]:
    keep_freed_memory()
    loads = [FULL_LOAD] if streams else [0, FULL_LOAD, 3 * FULL_LOAD]
    if device == simulated_gpu.NAME:
        pools = [_simulated(size) for size in sizes]
        pairs = [_simulated(size, count, SLOWDOWN) for size in sizes for count in (1, 2)]
    else:
        pools, pairs = [_real(model, size, device) for model in models for size in sizes], []
    cases = [case._replace(load=load) for case in pools for load in loads]
    cases += [] if streams else [case._replace(load=FULL_LOAD) for case in pairs]
    rows = []
    for case in cases:
        count = streams or max(1, int(case.load * case.own_fps / STREAM_FPS))
        rows.append(asyncio.run(_trial(case, count, max(seconds, 1))))
        report(len(rows), len(cases))
    return rows


def _simulated(size: tuple[int, int], count: int = 1, slowdown: int = 1) -> PoolCase:
    label = f"{count} simulated" + (f" at 1/{slowdown} speed" if slowdown > 1 else "")
    device = simulated_gpu.device_name(count, slowdown)
    pool = partial(WorkerPool, device=device, backend=simulated_gpu.__name__)
    fps, latency = count * simulated_gpu.FRAMES_PER_SECOND, 1000 * simulated_gpu.LATENCY
    return PoolCase(label, simulated_gpu.NAME, size, pool, fps / slowdown, latency * slowdown)


def _real(model: str, size: tuple[int, int], device: str) -> PoolCase:
    devices, own = find_devices(device), measure(model, device, *size, seconds=3)
    pool = partial(WorkerPool, model, device, workers=1)
    label, fps = ", ".join(devices), len(devices) * own["fps"]
    return PoolCase(label, own["model"], size, pool, fps, own["p50_ms"])


async def _trial(case: PoolCase, streams: int, seconds: float) -> Row:
    """All streams start at once. Only the requests made after the ramp are counted."""
    pictures, phases = panning_pictures(*case.size), random.Random(0)
    latencies: list[float] = []
    misses: list[Miss] = []

    def note(asked_at: float, answer: asyncio.Future[Picture | Miss]) -> None:
        if isinstance(result := answer.result(), Miss):
            misses.append(result)
        else:
            latencies.append(time.monotonic() - asked_at)

    async def play(stream: PoolStream, start: float) -> None:
        earlier, before = map(replace, pictures[-2:])
        for index in range(round((RAMP_SECONDS + seconds) * STREAM_FPS)):
            await asyncio.sleep(start + index / STREAM_FPS - time.monotonic())
            after, now = replace(pictures[index % len(pictures)]), time.monotonic()
            stream.add(after)
            answer = stream.render(before, after, 0.5, now + DEADLINE, (earlier, -1.0))
            if index >= RAMP_SECONDS * STREAM_FPS:
                answer.add_done_callback(partial(note, now))
            earlier, before = before, after

    async with case.pool() as pool:
        await _warm_up(pool, pictures[0])
        gc.freeze()  # as the relay does
        starts = [time.monotonic() + phases.random() / STREAM_FPS for _ in range(streams)]
        await asyncio.gather(*(play(pool.open_stream(), start) for start in starts))
        # A feeder that falls behind takes longer than planned.
        elapsed = max(seconds, time.monotonic() - min(starts) - RAMP_SECONDS)
        await asyncio.sleep(2 * DEADLINE)
    accepted = len(latencies) + len(misses) - misses.count(Miss.OVERLOAD)
    p50, p99 = np.percentile(latencies or [0], [50, 99]).tolist()
    return {
        "device": case.label,
        "model": case.model,
        "size": "{}x{}".format(*case.size),
        "streams": streams,
        "fps": round(len(latencies) / elapsed, 1),
        "own_fps": round(case.own_fps, 1),
        "on_time_pct": round(100 * len(latencies) / max(accepted, 1), 1),
        "p50_ms": round(1000 * p50, 2),
        "p99_ms": round(1000 * p99, 2),
        "own_ms": round(case.own_ms, 2),
    }


async def _warm_up(pool: WorkerPool, picture: Picture) -> None:
    streams = [pool.open_stream() for _ in pool.status()]
    for stream in streams:
        while await stream.render(picture, picture, 0.5, time.monotonic() + 1) is Miss.WARMING_UP:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        stream.close()
