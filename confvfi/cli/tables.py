"""Rows of results, as a table or as JSON."""

import json
from collections.abc import Mapping, Sequence

import typer


def print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    """The keys of the first row are the columns."""
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    headers = [key.replace("_", " ") for key in rows[0]]
    cells = [["" if value is None else str(value) for value in row.values()] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header, *column in zip(headers, *cells, strict=True):
        # A table that is too wide reads better than a number that is broken over two lines.
        table.add_column(header, min_width=max(map(len, " ".join([header, *column]).split())))
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table, crop=False)
