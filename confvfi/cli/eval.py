"""`confvfi eval`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from confvfi.cli.options import AsJson, Device, Overwrite
from confvfi.cli.progress import progress_bar

if TYPE_CHECKING:
    from confvfi.evaluation.results import Results


def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Videos, folders of videos, or Vimeo90K, UCF101 or Middlebury folders.",
        ),
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A name, a checkpoint or a run's folder. May be repeated.", show_default="auto"
        ),
    ] = None,
    peers: Annotated[
        str, typer.Option(help="Other methods to score; empty for none.")
    ] = "hold,blend,dis,minterpolate",
    metrics: Annotated[str, typer.Option(help="These, and lpips.")] = "psnr,ssim,ms-ssim,ie,detail",
    baseline: Annotated[
        str | None,
        typer.Option(help="The peer or model that differences are from.", show_default="dis"),
    ] = None,
    compress: Annotated[
        str | None,
        typer.Option(metavar="CODEC:KBPS", help="Send the kept frames through vp8 or h264 first."),
    ] = None,
    patterns: Annotated[str, typer.Option(help="How videos lose frames.")] = "half,third,bursts",
    frames: Annotated[int, typer.Option(min=3, help="Frames read from each video.")] = 60,
    limit: Annotated[int | None, typer.Option(min=1, help="Samples read from each folder.")] = None,
    two_way: Annotated[
        bool, typer.Option("--two-way", help="Score models as `fill --two-way` runs them.")
    ] = False,
    device: Device = "auto",
    threads: Annotated[int, typer.Option(min=1, help="CPU threads for models and DIS.")] = 1,
    html: Annotated[Path | None, typer.Option(help="Write a report with pictures here.")] = None,
    overwrite: Overwrite = False,
    record: Annotated[
        bool, typer.Option("--record", help="Store each model's video score in its checkpoint.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score models beside other methods, on frames taken out of real footage."""
    from confvfi.evaluation.run import EvalOptions, run

    options = EvalOptions(
        models=model or ["auto"],
        peers=_words(peers),
        metrics=_words(metrics),
        patterns=_words(patterns),
        frames=frames,
        limit=limit,
        device=device,
        threads=threads,
        html=html,
        overwrite=overwrite,
        record=record,
        two_way=two_way,
        baseline=baseline,
        compress=compress,
    )
    logging.basicConfig(format="%(message)s")
    with progress_bar("Scoring") as report:
        results = run(paths, options, report)
    if as_json:
        typer.echo(json.dumps(results.as_json(), indent=2))
    else:
        _print_tables(results)


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def _print_tables(results: "Results") -> None:
    from rich import box, print
    from rich.table import Column, Table
    from rich.text import Text

    from confvfi.evaluation.tables import mean_tables

    for table in mean_tables(results):
        first, *others = table.header
        columns = [Column(first, overflow="fold"), *(Column(h, justify="right") for h in others)]
        shown = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in table.rows:
            shown.add_row(*(Text(text, "bold" if best else "") for text, best in row))
        print(Text(table.title, "bold"), shown)
    if results.skipped:
        print(f"Skipped as unreadable: {len(results.skipped)}")
