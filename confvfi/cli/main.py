"""Entry point. Command modules import heavy libraries only when they run."""

import gc
import sys
from typing import Annotated

import typer

from confvfi.cli.bench import bench
from confvfi.cli.eval import evaluate
from confvfi.cli.fill import fill
from confvfi.cli.models import models
from confvfi.cli.serve import serve
from confvfi.cli.token import token
from confvfi.cli.train import train
from confvfi.errors import ConfvfiError, reporting_memory_errors

app = typer.Typer(
    help="Fill the gaps in choppy video, live or in files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve)
app.command()(token)
app.command()(fill)
app.command()(train)
app.command("eval")(evaluate)
app.command()(models)
app.command()(bench)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"confvfi {version('confvfi')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        with reporting_memory_errors():
            app()
    except ConfvfiError as error:
        sys.exit(f"confvfi: {error}")
    finally:
        gc.freeze()  # or the exit spends half a second collecting the libraries' objects
