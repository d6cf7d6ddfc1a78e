"""Rows of results, as a table or as JSON."""

import json
from collections.abc import Mapping, Sequence

import typer


def print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    """The keys of the first row are the columns."""
    if as_json:
        typer.echo(json.dumps(rows, indent=2))
        return
    from rich import box, print
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(key.replace("_", " "), overflow="fold") for key in rows[0])
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if value is None else str(value)) for value in row.values()))
    print(table)
