"""One evaluation, from paths to results, a report and recorded scores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, kept_indices
from confvfi.evaluation.datasets import Images, Video, find_samples
from confvfi.evaluation.exhibits import Gallery
from confvfi.evaluation.metrics import choose_metrics
from confvfi.evaluation.record import record
from confvfi.evaluation.report import render_report
from confvfi.evaluation.results import Results
from confvfi.evaluation.scoring import choose_peers, load_models, score_cases
from confvfi.recordings.outputs import whole_file


@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    """As the options of `confvfi eval`."""

    models: Sequence[str]
    peers: Sequence[str]
    metrics: Sequence[str]
    patterns: Sequence[str]
    frames: int
    limit: int | None
    device: str
    threads: int
    html: Path | None
    overwrite: bool
    record: bool
    two_way: bool


def run(
    paths: Sequence[Path], options: EvalOptions, progress: Callable[[float, float], None]
) -> Results:
    samples = _find(paths, options)
    videos = [sample for sample in samples if isinstance(sample, Video)]
    if options.record and not videos:
        raise ConfvfiError("--record stores a score on videos, and none was given")
    peers = choose_peers([*options.peers, "blend"] if options.record else options.peers)
    metrics = choose_metrics(options.metrics)

    def cases() -> Iterator[Case]:
        for done, sample in enumerate(samples):
            progress(done, len(samples))
            yield from (replace(case, two_way=options.two_way) for case in sample.cases())

    with ExitStack() as stack:
        if options.html:
            page = stack.enter_context(whole_file(options.html, overwrite=options.overwrite))
        cv2.setNumThreads(options.threads)
        models = load_models(options.models, options.device, options.threads)
        gallery = Gallery() if options.html else None
        results = score_cases(cases(), peers, models, metrics, gallery)
        if gallery:
            page.write_text(render_report(results, gallery.exhibits), "utf-8", "replace")
    if options.record:
        for name in models:
            record(name, results, next(videos[0].cases()))
    return results


def _find(paths: Sequence[Path], options: EvalOptions) -> list[Video | Images]:
    if not options.patterns:
        raise ConfvfiError("--patterns needs at least one pattern")
    for pattern in options.patterns:
        kept_indices(pattern, 0)  # an unknown one fails now, not after the first clip
    found = (find_samples(path, options.patterns, options.frames) for path in paths)
    return [sample for samples in found for sample in samples[: options.limit]]
