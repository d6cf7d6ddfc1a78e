"""`confvfi bench`."""

import re
from enum import StrEnum
from itertools import product
from typing import Annotated

import typer

from confvfi.cli.options import AsJson, Device
from confvfi.cli.progress import progress_bar
from confvfi.cli.tables import print_rows


class Suite(StrEnum):
    MODELS = "models"
    NETWORK = "network"


def bench(
    suite: Annotated[
        Suite, typer.Option(help="The models alone, or calls over bad links.")
    ] = Suite.MODELS,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A name or a path. May be repeated.", show_default="every shipped model"),
    ] = None,
    size: Annotated[
        list[str] | None,
        typer.Option(help="WIDTHxHEIGHT. May be repeated.", show_default="640x360, 1280x720"),
    ] = None,
    device: Device = "auto",
    seconds: Annotated[float, typer.Option(min=0, help="The longest to time each row.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Time the models on this machine, or compare filling with forwarding over bad links."""
    sizes = [_parse_size(text) for text in size or ["640x360", "1280x720"]]
    with progress_bar("Measuring") as report:
        if suite is Suite.NETWORK:
            from confvfi_server.bench.suite import network_suite

            if size or len(model or []) > 1:
                raise typer.BadParameter("the network suite takes one --model, and no --size")
            rows = network_suite(model[0] if model else "auto", device, seconds, report)
        else:
            from confvfi.evaluation.speed import measure
            from confvfi.models.registry import shipped

            cases, rows = list(product(model or shipped(), sizes)), []
            for name, (width, height) in cases:
                rows.append(measure(name, device, width, height, seconds))
                report(len(rows), len(cases))
    print_rows(rows, as_json)


def _parse_size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", text)):
        raise typer.BadParameter(f"{text!r} is not a size such as 640x360", param_hint="--size")
    return int(match[1]), int(match[2])
