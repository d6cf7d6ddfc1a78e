"""`confvfi train`."""

import logging
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from confvfi.cli.options import Device
from confvfi.errors import ConfvfiError

if TYPE_CHECKING:
    from confvfi.training.job import TrainingJob
    from confvfi.training.recorder import TrainingStatus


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
    crop: Annotated[
        int | None, typer.Option(min=64, max=1024, help="The side of a sample, a multiple of 16.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0)] = None,
    lpips: Annotated[
        float | None,
        typer.Option(min=0, help="Weight of LPIPS in the loss. Needs the lpips extra."),
    ] = None,
    detail: Annotated[
        float | None, typer.Option(min=0, help="Weight of the term that keeps new frames sharp.")
    ] = None,
    compressed: Annotated[
        float | None,
        typer.Option(min=0, max=0.5, help="Share of samples that go through VP8 or H.264 first."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="What to call the model (after the output folder).")
    ] = None,
    licence: Annotated[
        str, typer.Option(help="The licence that the checkpoint states.")
    ] = "All rights reserved",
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
    from confvfi.models.checkpoint import MODEL_FILE, STATE_FILE, read_info
    from confvfi.models.config import STDCNetConfig
    from confvfi.models.registry import CONFIGS, resolve, shipped
    from confvfi.training.job import TrainingJob
    from confvfi.training.recipes import find_recipe
    from confvfi.training.resuming import saved_settings

    if crop and crop % 16:
        raise ConfvfiError(f"--crop is {crop}, which is not a multiple of 16")
    device = find_devices(device)[0]
    start = resolve(fine_tune, device) if fine_tune else None
    recipe = read_info(start).recipe if start else recipe
    plan = find_recipe(recipe)
    plan = plan.for_cpu() if device == "cpu" else plan
    plan = plan.for_fine_tuning() if start else plan
    config = read_info(start).config if start else CONFIGS[recipe]
    out, guide_path = out or Path("runs", recipe), None
    if (out / STATE_FILE).exists():
        if (out / MODEL_FILE).exists() and (other := read_info(out / MODEL_FILE).recipe) != recipe:
            raise ConfvfiError(f"{out} holds a run of {other}: choose another output folder")
        config, plan = saved_settings(out / STATE_FILE)
    elif isinstance(config, STDCNetConfig) and config.guide and not start:
        guide_path = resolve(guide, device)
        if read_info(guide_path).config != config.guide:
            raise ConfvfiError(f"{guide} cannot guide {recipe}: it is not a pmcrnet")
    chosen: dict[str, Any] = {
        "steps": steps,
        "batch_size": batch_size,
        "crops": crop and tuple((crop, shrink) for _, shrink in plan.crops),
        "learning_rate": learning_rate,
        "lpips_weight": lpips,
        "detail_weight": detail,
        "compressed_share": compressed,
    }
    folder = out.resolve().name
    _run(
        TrainingJob(
            name=name or (f"{folder}-custom" if folder in ("auto", *shipped()) else folder),
            recipe_name=recipe,
            licence=licence,
            config=config,
            recipe=replace(plan, **{key: v for key, v in chosen.items() if v is not None}),
            data=data,
            output=out,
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


def _run(job: "TrainingJob") -> None:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged file is named once, by us
    logging.basicConfig(format="%(message)s")
    from confvfi.cli.progress import progress_bar
    from confvfi.training import loop

    say = partial(print, flush=True)
    with progress_bar(f"Training {job.name}") as show:

        def report(status: "TrainingStatus") -> None:
            show(round(1000 * status.progress), 1000)
            if status.quality:
                say(status.describe())

        loop.train(job, report, say)
    if os.environ.get("RANK", "0") == "0":
        say(f"The model is {job.checkpoint}")
