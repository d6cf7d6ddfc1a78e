"""Results laid out as tables, for the terminal and for the report."""

from collections.abc import Iterator
from dataclasses import dataclass

from confvfi.evaluation.cases import PATTERNS
from confvfi.evaluation.metrics import METRICS
from confvfi.evaluation.results import ALL_PATTERNS, PAPER, PUBLISHED, Results

Cell = tuple[str, bool]  # its text, and whether it is the best of its kind


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]


def mean_tables(results: Results) -> Iterator[Table]:
    for group, measured in results.means().items():
        rows = measured | ({PAPER: PUBLISHED[group]} if group in PUBLISHED else {})
        columns: list[list[Cell]] = [[(method, False) for method in rows]]
        for name in results.metrics:
            values = [scores[name] for scores in measured.values() if name in scores]
            best = (max if METRICS[name].higher_is_better else min)(values, default=None)
            columns.append(
                [_cell(row.get(name), METRICS[name].digits, best) for row in rows.values()]
            )
        columns.append([_cell(row.get("ms"), 1, None) for row in rows.values()])
        header = ["Method", *(METRICS[name].label for name in results.metrics), "ms/frame"]
        yield Table(
            _title(group, results), header, [list(row) for row in zip(*columns, strict=True)]
        )


def clip_tables(results: Results) -> Iterator[Table]:
    for group, clips in results.clips.items():
        rows = []
        for name, scores in clips:
            values = [scores[method]["psnr"] for method in results.methods]
            rows.append([(name, False), *(_cell(value, 2, max(values)) for value in values)])
        yield Table(_title(group, results), ["PSNR", *results.methods], rows)


def _cell(value: float | None, digits: int, best: float | None) -> Cell:
    return ("-", False) if value is None else (f"{value:.{digits}f}", value == best)


def _title(group: str, results: Results) -> str:
    if group == ALL_PATTERNS:
        return f"{group} (luma)"
    count = len(results.clips[group])
    noun, channels = ("clip", "luma") if group in PATTERNS else ("sample", "RGB")
    return f"{group} ({count} {noun}{'s' * (count > 1)}, {channels})"
