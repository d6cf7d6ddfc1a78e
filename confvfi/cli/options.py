"""Options that several commands share."""

from fractions import Fraction
from typing import Annotated

import typer

from confvfi.errors import ConfvfiError
from confvfi.media.rates import frame_rate


def parse_fps(text: str) -> Fraction:
    try:
        return frame_rate(text)
    except ConfvfiError as error:
        raise typer.BadParameter(str(error)) from None


Model = Annotated[str, typer.Option(help="A model's name, a checkpoint's path, or auto.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N or auto.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", "-y", help="Replace an existing output.")]
