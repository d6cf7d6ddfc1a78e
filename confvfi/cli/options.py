"""Options that several commands share."""

from fractions import Fraction
from typing import Annotated

import typer

MAX_FPS = 240
_NTSC_RATES = [Fraction(1000 * rate, 1001) for rate in (24, 30, 48, 60, 120)]


def parse_fps(text: str) -> Fraction:
    """A number or a ratio. 29.97 and its relatives stand for their exact rates."""
    try:
        rate = Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise typer.BadParameter(
            f"{text!r} is not a rate such as 30, 29.97 or 30000/1001"
        ) from None
    if not 1 <= rate <= MAX_FPS:
        raise typer.BadParameter(f"the rate must be from 1 to {MAX_FPS}")
    exact = (ntsc for ntsc in _NTSC_RATES if abs(ntsc - rate) < 0.005)
    return next(exact, rate.limit_denominator(1001))


Model = Annotated[str, typer.Option(help="A model's name, a checkpoint's path, or auto.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, cuda:N or auto.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", "-y", help="Replace an existing output.")]
