"""Results laid out as tables, for the terminal and for the report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from confvfi.evaluation.cases import PATTERNS
from confvfi.evaluation.metrics import METRICS, Metric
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
        differences, base = results.differences(rows).values(), rows[results.baseline]
        columns = [("Method", [(method, False) for method in rows])]
        for name in results.metrics:
            metric = METRICS[name]
            values = [row.get(name) for row in rows.values()]
            columns.append((metric.label, _cells(values, metric, rivals=len(measured))))
            if name == "psnr":
                columns.append(("Δ dB", [(f"{row[name]:+z.2f}", False) for row in differences]))
            if name == "lpips" and base[name]:
                shares = [row[name] / base[name] if name in row else None for row in differences]
                columns.append(("Δ", [(_text(share, "+z.0%"), False) for share in shares]))
        columns.append(("ms/frame", [(_text(r.get("ms"), ".1f"), False) for r in rows.values()]))
        header, cells = zip(*columns, strict=True)
        title = f"{_title(group, results)}; Δ is the difference from {results.baseline}"
        yield Table(title, list(header), [list(row) for row in zip(*cells, strict=True)])


def clip_tables(results: Results) -> Iterator[Table]:
    for group, clips in results.clips.items():
        rows = []
        for name, scores in clips:
            values = [scores[method]["psnr"] for method in results.methods]
            rows.append([(name, False), *_cells(values, METRICS["psnr"], len(values))])
        yield Table(_title(group, results), ["PSNR", *results.methods], rows)


def _cells(values: Sequence[float | None], metric: Metric, rivals: int) -> list[Cell]:
    """The best of the first `rivals` is marked, unless it ties with another as they are shown."""
    texts = [_text(value, f".{metric.digits}f") for value in values]
    misses = {
        index: round(abs(float(texts[index]) - metric.ideal), metric.digits)
        for index in range(rivals)
        if values[index] is not None
    }
    best = [index for index, miss in misses.items() if miss == min(misses.values())]
    return [(text, best == [index] and len(misses) > 1) for index, text in enumerate(texts)]


def _text(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _title(group: str, results: Results) -> str:
    if group == ALL_PATTERNS:
        return f"{group} (luma)"
    count = len(results.clips[group])
    noun, channels = ("clip", "luma") if group in PATTERNS else ("sample", "RGB")
    return f"{group} ({count} {noun}{'s' * (count > 1)}, {channels})"
