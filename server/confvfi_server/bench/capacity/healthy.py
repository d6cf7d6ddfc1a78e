"""What streams with nothing wrong cost the machine, and whether the relay harms them."""

import asyncio
import shutil
import time
from collections.abc import Callable, Sequence
from itertools import pairwise

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from confvfi.timeline import CLOCK_RATE
from confvfi_server.bench.capacity import mediamtx
from confvfi_server.bench.capacity.crowd import Crowd
from confvfi_server.bench.capacity.footage import Footage, talking_head
from confvfi_server.bench.capacity.server import cpu_seconds, family, serving
from confvfi_server.bench.capacity.suite import Plan
from confvfi_server.stream.frame_rates import FREEZE

FPS, STREAMS = 30, 20
PAUSE_SECONDS = 0.2
_SETTLING_SECONDS, _AFTERMATH_SECONDS = 2, 2

Row = dict[str, object]


def healthy_suite(
    model: str,
    sizes: Sequence[tuple[int, int]],
    device: str,
    plan: Plan,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Row]:
    """A row for each size, and one for MediaMTX if it is installed. Nothing leaves loopback."""

    async def relay(footage: Footage) -> Row:
        async with serving(model, device) as server, Crowd(server.http, footage) as crowd:
            row = await _measure(server.processes, crowd, plan)
            return row | await _harm(server.http)

    async def baseline(footage: Footage) -> Row:
        async with mediamtx.running() as (pid, http), Crowd(http, footage, mediamtx.ROUTE) as crowd:
            return await _measure(family(pid), crowd, plan) | {"filled": 0, "shed": 0}

    servers = {"confvfi": relay} | (
        {"MediaMTX": baseline} if shutil.which(mediamtx.PROGRAM) else {}
    )
    rows: list[Row] = []
    for width, height in sizes:
        footage = talking_head(width, height, FPS)
        for name, measure in servers.items():
            row = asyncio.run(measure(footage))
            rows.append({"server": name, "size": f"{width}x{height}", **row})
            progress(len(rows), len(sizes) * len(servers))
    return rows


async def _measure(processes: list[psutil.Process], crowd: Crowd, plan: Plan) -> Row:
    """The server runs freely, and is then stopped for a moment."""
    streams = plan.streams or STREAMS
    await crowd.add_streams(streams, plan.viewers)
    await asyncio.sleep(_SETTLING_SECONDS)
    _pauses(crowd)
    began, used = time.monotonic(), sum(cpu_seconds(processes).values())
    await asyncio.sleep(plan.seconds)
    share = (sum(cpu_seconds(processes).values()) - used) / (time.monotonic() - began)
    pauses = _pauses(crowd)
    await asyncio.sleep(PAUSE_SECONDS)
    try:
        for process in processes:
            process.suspend()
        await asyncio.sleep(PAUSE_SECONDS)
    finally:
        for process in processes:
            process.resume()
    await asyncio.sleep(_AFTERMATH_SECONDS)
    frozen = sum(pause for pause in pauses if pause > FREEZE / CLOCK_RATE)
    return {
        "streams": streams,
        "cpu_pct": round(100 * share / streams, 2),
        "fps": round(len(pauses) / sum(pauses), 1) if pauses else 0,
        "frozen_pct": round(100 * frozen / sum(pauses), 1) if pauses else 100,
        "longest_ms": round(1000 * max(pauses, default=0)),
        "longest_stopped_ms": round(1000 * max(_pauses(crowd), default=0)),
    }


def _pauses(crowd: Crowd) -> list[float]:
    """The seconds between frames at every viewer, since the last call."""
    arrivals = (screen.take_frames() for screens in crowd.screens.values() for screen in screens)
    return [later[0] - earlier[0] for frames in arrivals for earlier, later in pairwise(frames)]


async def _harm(http: httpx.AsyncClient) -> Row:
    """The times that a stream began to be filled, or was shed."""
    families = text_string_to_metric_families((await http.get("/metrics")).text)
    counts = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    return {
        "filled": int(counts["confvfi_mode_switches_total", "filling"]),
        "shed": int(counts["confvfi_sheds_total",]),
    }
