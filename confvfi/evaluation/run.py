"""One evaluation, from paths to results, a report and recorded scores."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, kept_indices
from confvfi.evaluation.datasets import ImageSample, VideoSample, find_samples, named_apart
from confvfi.evaluation.methods import with_model
from confvfi.evaluation.metrics import choose_metrics
from confvfi.evaluation.record import record
from confvfi.evaluation.report import render_report
from confvfi.evaluation.report_samples import SamplePicker
from confvfi.evaluation.results import Results
from confvfi.evaluation.scoring import choose_peers, load_models, score_case
from confvfi.media.picture import Format
from confvfi.media.transmission import CODECS
from confvfi.recordings.outputs import whole_file

_MIN_KBPS, _MAX_KBPS = 20, 100_000

log = logging.getLogger(__name__)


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
    baseline: str | None
    compress: str | None


def run(
    paths: Sequence[Path], options: EvalOptions, progress: Callable[[float, float], None]
) -> Results:
    samples = _find(paths, options)
    if options.record and not any(isinstance(sample, VideoSample) for sample in samples):
        raise ConfvfiError("--record stores a score on videos, and none was given")
    peers = choose_peers([*options.peers, "blend"] if options.record else options.peers)
    metrics = choose_metrics(options.metrics)

    with ExitStack() as stack:
        if options.html:
            page = stack.enter_context(whole_file(options.html, overwrite=options.overwrite))
        cv2.setNumThreads(options.threads)
        models = load_models(options.models, options.device, options.threads)
        methods = [*peers, *models]
        results = Results(list(metrics), methods, _baseline(options.baseline, methods))
        picker = SamplePicker() if options.html else None
        footage: Case | None = None
        warm_for: Format | None = None
        for case in _readable_cases(samples, results, progress):
            if options.record and not case.in_rgb:
                footage = footage or case
            if warm_for != case.pictures[0].format:
                warm_for = case.pictures[0].format
                for model in models.values():  # pays a new format's one-off cost off the clock
                    next(with_model(model, case))
            scores = score_case(
                replace(case, two_way=options.two_way), peers, models, metrics, picker
            )
            results.clips.setdefault(case.group, []).append((case.name, scores))
        if picker:
            page.write_text(render_report(results, picker.samples), "utf-8", "replace")
    if options.record:
        if footage is None:
            raise ConfvfiError("--record stores a score on videos, and none could be read")
        for name in models:
            record(name, results, footage)
    return results


def _readable_cases(
    samples: Sequence[VideoSample | ImageSample],
    results: Results,
    progress: Callable[[float, float], None],
) -> Iterator[Case]:
    """A sample that cannot be read is named and skipped, unless nothing else is left to score."""
    for done, sample in enumerate(samples):
        progress(done, len(samples))
        try:
            cases = list(sample.cases())
        except ConfvfiError as error:
            if done == len(samples) - 1 and not results.clips:
                raise
            log.warning("Skipping %s: %s", sample.name, error)
            results.skipped.append(str(error))
            continue
        if warning := cases[0].warning:
            log.warning("%s", warning)
            results.warnings.append(warning)
        yield from cases


def _baseline(chosen: str | None, methods: list[str]) -> str:
    if chosen is None:
        return "dis" if "dis" in methods else methods[0]
    if chosen not in methods:
        raise ConfvfiError(f"the baseline {chosen!r} is not scored: use {', '.join(methods)}")
    return chosen


def _compression(text: str) -> tuple[str, int]:
    codec, _, rate = text.lower().partition(":")
    if codec not in CODECS or not rate.isdecimal() or not _MIN_KBPS <= int(rate) <= _MAX_KBPS:
        raise ConfvfiError(
            f"--compress {text} is not CODEC:KBPS, such as vp8:300: the codec is "
            f"{' or '.join(CODECS)}, and the rate {_MIN_KBPS} to {_MAX_KBPS:,}"
        )
    return codec, int(rate)


def _find(paths: Sequence[Path], options: EvalOptions) -> list[VideoSample | ImageSample]:
    if not options.patterns:
        raise ConfvfiError("--patterns needs at least one pattern")
    for pattern in options.patterns:
        kept_indices(pattern, 0)  # an unknown one fails now, not after the first clip
    compression = _compression(options.compress) if options.compress else None
    found = (find_samples(path, options.patterns, options.frames) for path in paths)
    samples = named_apart([sample for samples in found for sample in samples[: options.limit]])
    if compression and not all(isinstance(sample, VideoSample) for sample in samples):
        raise ConfvfiError("--compress is for videos, and not for sets of images")
    return [
        replace(s, compression=compression) if isinstance(s, VideoSample) else s for s in samples
    ]
