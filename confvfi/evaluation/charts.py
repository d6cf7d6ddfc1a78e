"""The geometry of the report's charts, in percent of the plot's area."""

import math
from collections.abc import Callable
from dataclasses import dataclass

Point = tuple[float, float]
Tick = tuple[float, str]

_FASTEST_MS = 0.1  # holding a frame takes no time, which a logarithmic axis cannot show


@dataclass(frozen=True)
class Chart:
    series: dict[str, list[Point]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def curves(series: dict[str, list[Point]]) -> Chart:
    return _chart(series, lambda value: f"{value:g}")


def quality_against_time(points: dict[str, Point]) -> Chart:
    """Points are (milliseconds, PSNR). Time is on a logarithmic axis."""
    series = {name: [(math.log10(max(ms, _FASTEST_MS)), y)] for name, (ms, y) in points.items()}
    return _chart(series, lambda power: f"{10**power:g}")


def _chart(series: dict[str, list[Point]], x_label: Callable[[int], str]) -> Chart:
    every = [point for points in series.values() for point in points]
    xs, ys = _ticks([x for x, _ in every]), _ticks([y for _, y in every])
    return Chart(
        {
            name: [(_percent(x, xs), 100 - _percent(y, ys)) for x, y in points]
            for name, points in series.items()
        },
        [(_percent(x, xs), x_label(x)) for x in xs],
        [(100 - _percent(y, ys), str(y)) for y in ys],
    )


def _ticks(values: list[float]) -> range:
    """A few round whole numbers that enclose the values."""
    low, high = min(values), max(values)
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    step = next(step for step in steps if high - low <= 6 * step)
    return range(math.floor(low / step) * step, (math.floor(high / step) + 1) * step + 1, step)


def _percent(value: float, ticks: range) -> float:
    return round(100 * (value - ticks[0]) / (ticks[-1] - ticks[0]), 2)
