"""`confvfi bench`."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import product
from typing import Annotated

import typer

from confvfi.cli.options import AsJson
from confvfi.cli.progress import progress_bar
from confvfi.cli.tables import print_rows


class Suite(StrEnum):
    MODELS = "models"
    POOL = "pool"
    STREAMS = "streams"
    HEALTHY = "healthy"
    NETWORK = "network"


def bench(
    suite: Annotated[
        Suite,
        typer.Option(
            help="The models alone, their worker pool, choppy or healthy streams, or bad links."
        ),
    ] = Suite.MODELS,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A name or a path. May be repeated.",
            show_default="every shipped model; for streams, those that keep up with a call",
        ),
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(help="WIDTHxHEIGHT. May be repeated.", show_default="640x360, 1280x720"),
    ] = None,
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda or cuda:N; for the pool suite also simulated.")
    ] = "auto",
    seconds: Annotated[float, typer.Option(min=0, help="The longest to time each row.")] = 10,
    streams: Annotated[
        int | None,
        typer.Option(
            min=1, help="Run this many streams.", show_default="the most that hold; 20 healthy ones"
        ),
    ] = None,
    viewers: Annotated[int, typer.Option(min=1, help="Of each stream.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Time the models or their pool, count the streams that a machine holds, or try bad links."""
    sizes = [_parse_size(text) for text in size or ["640x360", "1280x720"]]
    if streams and suite not in (Suite.STREAMS, Suite.HEALTHY, Suite.POOL):
        raise typer.BadParameter("--streams is for --suite streams, healthy and pool")
    if viewers > 1 and suite not in (Suite.STREAMS, Suite.HEALTHY):
        raise typer.BadParameter("--viewers is for --suite streams and healthy")
    rows: Sequence[Mapping[str, object]]
    with progress_bar("Measuring") as report:
        if suite is Suite.NETWORK:
            from confvfi_server.bench.network.suite import network_suite

            if size or len(model or []) > 1:
                raise typer.BadParameter("the network suite takes one --model, and no --size")
            rows = network_suite(model[0] if model else "auto", device, seconds, report)
        elif suite is Suite.HEALTHY:
            from confvfi_server.bench.capacity.healthy import healthy_suite
            from confvfi_server.bench.capacity.suite import Plan

            if len(model or []) > 1:
                raise typer.BadParameter("the healthy suite takes one --model")
            plan = Plan(seconds, viewers, streams)
            rows = healthy_suite(model[0] if model else "auto", sizes, device, plan, report)
        elif suite is Suite.POOL:
            from confvfi.evaluation.throughput import pool_suite

            rows = pool_suite(model or ["auto"], sizes, device, seconds, streams, report)
        elif suite is Suite.STREAMS:
            from confvfi.workers.pool import WorkerPool
            from confvfi_server.bench.capacity.suite import Plan, streams_suite

            models = model or WorkerPool(device=device).models()
            rows = streams_suite(models, sizes, device, Plan(seconds, viewers, streams), report)
        else:
            from confvfi.evaluation.speed import measure
            from confvfi.models.registry import shipped

            cases, timed = list(product(model or shipped(), sizes)), []
            for name, (width, height) in cases:
                timed.append(measure(name, device, width, height, seconds))
                report(len(timed), len(cases))
            rows = timed
    print_rows(rows, as_json)
    if suite is Suite.MODELS and not as_json:
        typer.echo("For the live streams that this machine holds: confvfi bench --suite streams")


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)):
        raise typer.BadParameter(f"{text!r} is not a size such as 640x360", param_hint="--size")
    return int(match[1]), int(match[2])
