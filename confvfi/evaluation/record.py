"""Stores a model's measured quality in its checkpoint, where `--model auto` reads it."""

import time
from dataclasses import replace
from itertools import cycle, islice, pairwise
from statistics import median
from typing import Any

import cv2

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import PATTERNS, Case
from confvfi.evaluation.methods import with_model
from confvfi.evaluation.metrics import METRICS
from confvfi.evaluation.results import Results, mean_scores
from confvfi.inference.interpolator import load_interpolator
from confvfi.media.picture import Picture
from confvfi.models.checkpoint import Quality, record_quality
from confvfi.models.registry import resolve

_TIMED_FRAMES = 8


def record(name: str, results: Results, footage: Case) -> Quality:
    """`name` is a model among the results. It is timed on `footage`, scaled to 640x360."""
    means = {group: scores for group, scores in results.means().items() if group in PATTERNS}
    own, blend = (mean_scores(s[method] for s in means.values()) for method in (name, "blend"))
    dataset = f"{len(results.clips[footage.group])} clips; {', '.join(means)}"
    psnr, gain = round(own["psnr"], 2), round(own["psnr"] - blend["psnr"], 2)
    looks = {key: round(own[key], METRICS[key].digits) for key in ("detail", "lpips") if key in own}
    quality = Quality(dataset, psnr, gain, _cpu_ms(name, footage), **looks)
    path = resolve(name)
    try:
        record_quality(path, quality)
    except OSError as error:
        raise ConfvfiError(f"cannot write {path}: {error.strerror}") from error
    return quality


def _cpu_ms(name: str, footage: Case) -> float:
    """At half the frame rate, so each frame made also pays for preparing a real one."""
    pictures = [
        _at_360p(picture) for picture in islice(cycle(footage.pictures), 2 * _TIMED_FRAMES + 1)
    ]
    case = replace(footage, pictures=pictures, kept=range(0, len(pictures), 2))
    marks = [time.process_time() for _ in with_model(load_interpolator(name, "cpu", 1), case)]
    return round(1000 * median(b - a for a, b in pairwise(marks)), 1)


def _at_360p(picture: Picture) -> Picture:
    sizes = (640, 360), (320, 180), (320, 180)
    planes: list[Any] = [
        cv2.convertScaleAbs(cv2.resize(plane, size), alpha=255 / picture.peak)
        for plane, size in zip(picture.planes, sizes, strict=True)
    ]
    return Picture(planes[0], planes[1], planes[2])
