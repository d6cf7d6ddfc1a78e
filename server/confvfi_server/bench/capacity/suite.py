"""How many whole live streams this machine holds."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import product

from confvfi_server.bench.capacity.crowd import Crowd
from confvfi_server.bench.capacity.footage import Footage, talking_head
from confvfi_server.bench.capacity.server import RelayProcess, Usage, serving

FPS, OUTPUT_FPS = 15, 30
ENOUGH_PCT = 99
_NEAR_MISS_PCT = 96  # one hiccup of the machine can cost this much
_SETTLING_SECONDS = 4  # for streams to be found choppy and for their delay to rise
_PRECISION = 0.1  # of the number of streams


@dataclass(frozen=True)
class Trial:
    """CPU is in percent of one core. `cpu_pct` and `memory_mb` are for each stream."""

    streams: int
    on_time_pct: float
    filling: int  # streams that were being filled at the end
    worst_delay_ms: int
    cpu_pct: float
    of_it_workers: float
    memory_mb: int
    load_cpu_pct: float  # all the publishers and viewers

    @property
    def holds(self) -> bool:
        return self.on_time_pct >= ENOUGH_PCT


@dataclass(frozen=True)
class Plan:
    seconds: float = 10
    viewers: int = 1
    streams: int | None = None  # None looks for the most that hold


def streams_suite(
    models: Sequence[str],
    sizes: Sequence[tuple[int, int]],
    device: str,
    plan: Plan,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[dict[str, object]]:
    """A row for each model and size. Nothing leaves loopback."""
    footage = {size: talking_head(*size, FPS) for size in sizes}
    cases, rows = list(product(models, sizes)), list[dict[str, object]]()
    for model, (width, height) in cases:
        trial = asyncio.run(_measure(model, device, footage[width, height], plan))
        held = {} if plan.streams or trial.holds else {"streams": 0}
        rows.append({"model": model, "size": f"{width}x{height}", **asdict(trial), **held})
        progress(len(rows), len(cases))
    return rows


async def most_that_hold(attempt: Callable[[int], Awaitable[Trial]]) -> Trial:
    """Doubles, then bisects. If not even one stream holds, that trial is returned."""

    async def judge(streams: int) -> Trial:
        trial = await attempt(streams)
        return await attempt(streams) if _NEAR_MISS_PCT <= trial.on_time_pct < ENOUGH_PCT else trial

    best, too_many = await judge(1), 0
    while best.holds and (not too_many or too_many > best.streams * (1 + _PRECISION) + 1):
        trial = await judge((best.streams + too_many) // 2 if too_many else 2 * best.streams)
        best, too_many = (trial, too_many) if trial.holds else (best, trial.streams)
    return best


async def _measure(model: str, device: str, footage: Footage, plan: Plan) -> Trial:
    async def attempt(streams: int) -> Trial:
        # A new server each time: memory that an earlier trial took would hide this one's.
        async with serving(model, device) as server, Crowd(server.http, footage) as crowd:
            idle = await server.usage()
            await crowd.add_streams(streams, plan.viewers)
            await asyncio.sleep(_SETTLING_SECONDS)
            return await watch(server, crowd, idle, plan.seconds)

    return await (attempt(plan.streams) if plan.streams else most_that_hold(attempt))


async def watch(server: RelayProcess, crowd: Crowd, idle: Usage, seconds: float) -> Trial:
    """A frame is on time if it reaches its viewer before the next one is due."""
    screens = [(name, screen) for name, screens in crowd.screens.items() for screen in screens]
    before = await server.usage()
    for _, screen in screens:
        screen.take_lateness()
    await asyncio.sleep(seconds)
    lateness = [(name, screen.take_lateness()) for name, screen in screens]
    after = await server.usage()
    listing = (await server.http.get("/api/v1/streams")).json()
    delays = {stream["name"]: stream["added_delay_ms"] for stream in listing}
    planned = max(1, int(OUTPUT_FPS * seconds))
    on_time = sum(min(planned, sum(s < 1 / OUTPUT_FPS for s in late)) for _, late in lateness)
    streams, percent = len(crowd.screens), 100 / (after.at - before.at)
    return Trial(
        streams=streams,
        on_time_pct=round(100 * on_time / planned / len(screens), 1),
        filling=sum(stream["mode"] == "filling" for stream in listing),
        worst_delay_ms=round(
            max(delays.get(name, 0) + 1000 * max(late, default=0) for name, late in lateness)
        ),
        cpu_pct=round(percent * (after.cpu_seconds - before.cpu_seconds) / streams, 1),
        of_it_workers=round(
            percent * (after.worker_cpu_seconds - before.worker_cpu_seconds) / streams, 1
        ),
        memory_mb=round((after.memory_bytes - idle.memory_bytes) / streams / 1e6),
        load_cpu_pct=round(percent * (after.own_cpu_seconds - before.own_cpu_seconds), 1),
    )
