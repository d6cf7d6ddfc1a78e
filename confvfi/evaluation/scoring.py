"""Runs every method on every case."""

import time
from collections.abc import Iterable, Sequence
from functools import partial

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, Gap
from confvfi.evaluation.exhibits import Gallery, busiest_gap
from confvfi.evaluation.methods import PEERS, Method, with_model
from confvfi.evaluation.metrics import Metric, Sample
from confvfi.evaluation.results import Results, Scores, mean_scores
from confvfi.inference.interpolator import Interpolator, load_interpolator
from confvfi.media.picture import Picture


def choose_peers(names: Sequence[str]) -> dict[str, Method]:
    if unknown := [name for name in names if name not in PEERS]:
        raise ConfvfiError(f"no peer {unknown[0]!r}: use {', '.join(PEERS)}")
    return {name: PEERS[name] for name in names}


def load_models(names: Sequence[str], device: str, threads: int) -> dict[str, Interpolator]:
    """By the name or path given, since two checkpoints may carry one name."""
    models = {name: load_interpolator(name, device, threads) for name in names}
    return {model.name if name == "auto" else name: model for name, model in models.items()}


def score_cases(
    cases: Iterable[Case],
    peers: dict[str, Method],
    models: dict[str, Interpolator],
    metrics: dict[str, Metric],
    gallery: Gallery | None = None,
) -> Results:
    methods = peers | {name: partial(with_model, model) for name, model in models.items()}
    results = Results(list(metrics), list(methods))
    warm_for: Picture | None = None
    for case in cases:
        if not (warm_for and warm_for.same_format(case.pictures[0])):
            warm_for = case.pictures[0]
            for model in models.values():  # pays a new format's one-off cost off the clock
                next(with_model(model, case))
        frames, shown = {}, {}
        busiest = busiest_gap(case)
        for name, method in methods.items():
            frames[name], shown[name] = _score(case, method, metrics, busiest)
        means = {name: mean_scores(scores) for name, scores in frames.items()}
        results.clips.setdefault(case.group, []).append((case.name, means))
        if gallery:
            gallery.offer(case, busiest, shown, frames, models)
    return results


def _score(
    case: Case, method: Method, metrics: dict[str, Metric], keep: Gap
) -> tuple[list[Scores], Picture]:
    """Each frame's scores, and the picture made for one gap."""
    pictures, rows = method(case), []
    for gap in case.gaps():
        started = time.perf_counter()
        picture = next(pictures)
        milliseconds = 1000 * (time.perf_counter() - started)
        made, truth = Sample(picture, case), Sample(case.pictures[gap.index], case)
        values = {name: metric.measure(made, truth) for name, metric in metrics.items()}
        known = {name: value for name, value in values.items() if value is not None}
        rows.append(known | {"ms": milliseconds})
        if gap == keep:
            kept = picture
    return rows, kept
