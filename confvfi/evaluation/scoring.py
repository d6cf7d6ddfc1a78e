"""Runs every method on every case."""

import time
from collections.abc import Sequence
from functools import partial

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, MissingFrame, busiest_window
from confvfi.evaluation.methods import PEERS, Method, with_model
from confvfi.evaluation.metrics import Metric, Sample
from confvfi.evaluation.report_samples import SamplePicker, busiest_gap
from confvfi.evaluation.results import ByMethod, Scores, mean_scores
from confvfi.inference.interpolator import Interpolator, load_interpolator
from confvfi.media.picture import Picture

_WINDOW = 208  # about a face; a still background would drown it


def choose_peers(names: Sequence[str]) -> dict[str, Method]:
    if unknown := [name for name in names if name not in PEERS]:
        raise ConfvfiError(f"no peer {unknown[0]!r}: use {', '.join(PEERS)}")
    return {name: PEERS[name] for name in names}


def load_models(names: Sequence[str], device: str, threads: int) -> dict[str, Interpolator]:
    """By the name or path given, since two checkpoints may carry one name."""
    models = {name: load_interpolator(name, device, threads) for name in names}
    return {model.name if name == "auto" else name: model for name, model in models.items()}


def score_case(
    case: Case,
    peers: dict[str, Method],
    models: dict[str, Interpolator],
    metrics: dict[str, Metric],
    picker: SamplePicker | None = None,
) -> ByMethod:
    methods = peers | {name: partial(with_model, model) for name, model in models.items()}
    busiest = busiest_gap(case)
    frames, shown = _score(case, methods, metrics, busiest)
    if picker:
        picker.offer(case, busiest, shown, frames, models)
    return {name: mean_scores(scores) for name, scores in frames.items()}


def _score(
    case: Case, methods: dict[str, Method], metrics: dict[str, Metric], keep: MissingFrame
) -> tuple[dict[str, list[Scores]], dict[str, Picture]]:
    """By method: each frame's scores, and the picture made for one gap."""
    makers = {name: method(case) for name, method in methods.items()}
    rows: dict[str, list[Scores]] = {name: [] for name in methods}
    kept = {}
    for number, gap in enumerate(case.gaps()):
        ends = case.pictures[gap.before], case.pictures[gap.after]
        window = () if case.in_rgb else busiest_window(*ends, _WINDOW)
        truth = Sample(case.pictures[gap.index], case, window)
        due = {name: metric for name, metric in metrics.items() if not number % metric.stride}
        for method, maker in makers.items():
            started = time.perf_counter()
            picture = next(maker)
            milliseconds = 1000 * (time.perf_counter() - started)
            made = Sample(picture, case, window)
            values = {name: metric.measure(made, truth) for name, metric in due.items()}
            known = {name: value for name, value in values.items() if value is not None}
            rows[method].append(known | {"ms": milliseconds})
            if gap == keep:
                kept[method] = picture
    return rows, kept
