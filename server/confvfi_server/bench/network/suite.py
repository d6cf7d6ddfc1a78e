"""Plain forwarding beside filling, as a viewer gets them, over one bad link after another."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from confvfi.workers.pool import WorkerPool
from confvfi_server.bench.network.call import Call
from confvfi_server.bench.network.landscape import Landscape
from confvfi_server.bench.network.link import LOOPBACK, Conditions
from confvfi_server.bench.network.viewing import Viewing
from confvfi_server.common.metrics import Metrics
from confvfi_server.control.relay import Relay
from confvfi_server.settings import Settings
from confvfi_server.stream.egress.channel import Variant

Row = dict[str, str | float | None]

_CONNECTING, _SETTLING = 1.5, 3  # seconds on clean links, then on bad ones, before measuring
_CLEAN = Conditions(round_trip_ms=50)
_TROUBLES = {
    "5 % loss": replace(_CLEAN, loss=0.05),
    "15 % loss": replace(_CLEAN, loss=0.15),
    "busy Wi-Fi": replace(_CLEAN, loss=0.01, stall_ms=200),
    "300 ms outages": replace(_CLEAN, outage_ms=300),
    "jitter": replace(_CLEAN, jitter_ms=120),
    "600 kb/s cap": replace(_CLEAN, bit_rate=600_000),
}


@dataclass(frozen=True)
class Scenario:
    name: str
    leg: str | None = None  # "publisher" or "viewer": whose link has the `conditions`
    conditions: Conditions = _CLEAN
    fps: float = 30


SCENARIOS = (
    Scenario("healthy"),
    Scenario("10 fps", fps=10),
    *(
        Scenario(name, leg, bad)
        for leg in ("publisher", "viewer")
        for name, bad in _TROUBLES.items()
    ),
)


def network_suite(
    model: str = "auto",
    device: str = "auto",
    seconds: float = 10,
    progress: Callable[[int, int], None] = lambda done, total: None,
    scenarios: Sequence[Scenario] = SCENARIOS,
) -> list[Row]:
    """Two rows a scenario, each measured for `seconds` of real time. Nothing leaves loopback."""

    async def run() -> list[Row]:
        # Built from the defaults, whatever the environment sets for `serve`.
        settings = Settings.model_construct(model=model, media_addresses=[LOOPBACK])
        relay, rows = Relay(settings, WorkerPool(model, device), Metrics()), []
        try:
            await relay.pool.start()
            for done, scenario in enumerate(scenarios, start=1):
                rows += await measure(relay, scenario, seconds)
                progress(done, len(scenarios))
        finally:
            await relay.close()
            await relay.pool.close()
        return rows

    return asyncio.run(run())


async def measure(relay: Relay, scenario: Scenario, seconds: float) -> list[Row]:
    """Both viewers watch one call, so trouble on the publisher's leg hits them alike."""
    landscape = Landscape(2 * (_CONNECTING + _SETTLING) + seconds)
    forwarded, filled = Viewing(), Viewing()
    async with Call(relay) as call:
        links = [
            ("publisher", await call.publish(landscape, scenario.fps)),
            ("viewer", await call.watch(Variant.ORIGINAL, forwarded)),
            ("viewer", await call.watch(Variant.SMOOTH, filled)),
        ]
        for _, link in links:
            link.conditions = _CLEAN
        await asyncio.sleep(_CONNECTING)
        for leg, link in links:
            link.conditions = scenario.conditions if leg == scenario.leg else _CLEAN
        start = call.seconds + _SETTLING
        await asyncio.sleep(_SETTLING + seconds)
    plain, smooth = (seen.summary(landscape, start, seconds) for seen in (forwarded, filled))
    delays = plain["delay_ms"], smooth["delay_ms"]
    added = None if delays[0] is None or delays[1] is None else delays[1] - delays[0]
    where: Row = {"scenario": scenario.name, "leg": scenario.leg}
    return [
        {**where, "relay": "forwarding", **plain, "added_ms": None},
        {**where, "relay": "filling", **smooth, "added_ms": added},
    ]
