"""`confvfi train`."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from confvfi.cli.options import Device
from confvfi.errors import ConfvfiError

if TYPE_CHECKING:
    from confvfi.models.checkpoint import Quality
    from confvfi.training.job import Job


def train(
    data: Annotated[Path, typer.Argument(help="A folder of videos, or a Vimeo90K folder.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Folder for the results (runs/RECIPE). A run found there is resumed."),
    ] = None,
    recipe: Annotated[
        str, typer.Option(help="The model to train; see `confvfi models`.")
    ] = "pmcrnet-nano",
    fine_tune: Annotated[
        str | None, typer.Option(help="Go on from this model's weights, gently: a name or a path.")
    ] = None,
    guide: Annotated[
        str, typer.Option(help="The trained pmcrnet that stdcnet builds on.")
    ] = "pmcrnet",
    validation: Annotated[
        Path | None, typer.Option(help="Folder to validate on (5 % of the subjects in DATA).")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Fit the schedule into this much training time.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    batch_size: Annotated[int | None, typer.Option(min=1)] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0)] = None,
    device: Device = "auto",
    seed: int = 0,
    compile: Annotated[
        bool, typer.Option(help="On a GPU: some minutes to start, then faster steps.")
    ] = False,
    save_every: Annotated[
        float, typer.Option(min=0, help="Seconds between validating and saving.")
    ] = 60,
) -> None:
    """Train a model, or fine-tune one on your own calls."""
    from confvfi.inference.devices import find_devices
    from confvfi.models.checkpoint import read_info
    from confvfi.models.config import STDCNetConfig
    from confvfi.models.registry import CONFIGS, resolve
    from confvfi.training.job import Job
    from confvfi.training.recipes import find_recipe

    device = find_devices(device)[0]
    start = resolve(fine_tune, device) if fine_tune else None
    name = read_info(start).name if start else recipe
    plan = find_recipe(name)
    config = read_info(start).config if start else CONFIGS[name]
    guide_path = None
    if isinstance(config, STDCNetConfig) and config.guide and not start:
        guide_path = resolve(guide, device)
        if read_info(guide_path).config != config.guide:
            raise ConfvfiError(f"{guide} cannot guide {name}: it is not a pmcrnet")
    plan = plan.for_cpu() if device == "cpu" else plan
    plan = plan.for_fine_tuning() if start else plan
    plan = replace(
        plan,
        steps=steps or plan.steps,
        batch_size=batch_size or plan.batch_size,
        learning_rate=learning_rate or plan.learning_rate,
    )
    _run(
        Job(
            name=name,
            config=config,
            recipe=plan,
            data=data,
            output=out or Path("runs", name),
            device=device,
            validation_data=validation,
            start_from=start,
            guide=guide_path,
            minutes=minutes,
            seed=seed,
            compile=compile,
            save_every=save_every,
        )
    )


def _run(job: "Job") -> None:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged file is named once, by us
    logging.basicConfig(format="%(message)s")
    from confvfi.cli.progress import progress_bar
    from confvfi.training import loop

    with progress_bar(f"Training {job.name}") as show:

        def report(progress: float, step: int, loss: float, quality: "Quality | None") -> None:
            show(round(1000 * progress), 1000)
            if quality:
                gain = f"{quality.gain_over_blend:+.2f} dB over a cross-fade"
                print(f"step {step}: loss {loss:.3f}, {quality.psnr:.2f} dB, {gain}")

        loop.train(job, report)
    if os.environ.get("RANK", "0") == "0":
        print(f"The model is {job.checkpoint}")
