"""`confvfi fill`."""

import gc
import json
import math
import os
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from confvfi.cli.options import AsJson, Device, Model, Overwrite, parse_fps
from confvfi.cli.progress import progress_bar
from confvfi.heap import keep_freed_memory


def fill(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A video file.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="An .mp4, .mov, .mkv, .webm, .avi or .y4m file.")
    ],
    fps: Annotated[
        Fraction | None,
        typer.Option(
            parser=parse_fps,
            metavar="RATE",
            help="Frames a second in the output.",
            show_default="30, or the input's rate if higher",
        ),
    ] = None,
    model: Model = "auto",
    device: Device = "auto",
    budget_ms: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="Look no further ahead than a live call with this latency budget could.",
            show_default="no limit",
        ),
    ] = None,
    codec: Annotated[
        str | None,
        typer.Option(
            help="h264, hevc, vp8, vp9, av1, prores or ffv1.",
            show_default="the input's, if it fits",
        ),
    ] = None,
    crf: Annotated[
        int | None,
        typer.Option(help="Quality; lower is better and larger.", show_default="17 for h264"),
    ] = None,
    keep_repeats: Annotated[
        bool, typer.Option("--keep-repeats", help="Do not treat repeated frames as gaps.")
    ] = False,
    fill_text: Annotated[
        bool, typer.Option("--fill-text", help="Also fill where slides change or text scrolls.")
    ] = False,
    two_way: Annotated[
        bool | None,
        typer.Option(
            "--two-way/--one-way",
            help="Also make each frame backwards in time: better, and twice as slow.",
            show_default="two-way, except with pmcrnet-nano",
        ),
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Fill the gaps and freezes in a recording."""
    if budget_ms is not None and not math.isfinite(budget_ms):
        raise typer.BadParameter("it must be a number", param_hint="--budget-ms")
    _spare_the_cpu()
    from confvfi.recordings.pipeline import FillOptions, fill_file

    options = FillOptions(
        fps, model, device, budget_ms, codec, crf, keep_repeats, fill_text, overwrite, two_way
    )
    with progress_bar("Filling") as report:
        summary = fill_file(source, target, options, report)
    for note in summary.notes:
        typer.echo(f"confvfi: {note}", err=True)
    typer.echo(json.dumps(asdict(summary), indent=2) if as_json else summary.describe())


def _spare_the_cpu() -> None:
    """Settings of the whole process, which `fill_file` must leave to its caller."""
    # The pipeline has threads of its own. These pools only spin, on pictures this small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    gc.set_threshold(50_000)  # imports make many objects, and no garbage
    keep_freed_memory(256)
