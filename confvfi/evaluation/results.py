"""Scores, and their means: over a clip's frames, then over clips, then over patterns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from confvfi.evaluation.cases import PATTERNS
from confvfi.evaluation.datasets import MIDDLEBURY, UCF, VIMEO

Scores = dict[str, float]  # by metric, and "ms" for the time of a frame
ByMethod = dict[str, Scores]

ALL_PATTERNS = "all patterns"
PAPER = "PMCRNet paper"
# Kong, Liu and Yang, Table I. Their network was trained on Vimeo90K.
PUBLISHED: dict[str, Scores] = {
    VIMEO: {"psnr": 35.76, "ssim": 0.979},
    UCF: {"psnr": 35.29, "ssim": 0.969},
    MIDDLEBURY: {"psnr": 37.35, "ssim": 0.985, "ie": 2.00},
}


def mean_scores(rows: Iterable[Scores]) -> Scores:
    """A metric is averaged over the rows that have it."""
    columns: dict[str, list[float]] = {}
    for row in rows:
        for metric, value in row.items():
            columns.setdefault(metric, []).append(value)
    return {metric: fmean(values) for metric, values in columns.items()}


@dataclass
class Results:
    metrics: list[str]
    methods: list[str]
    baseline: str
    skipped: list[str] = field(default_factory=list)  # the cause, for each unreadable sample
    warnings: list[str] = field(default_factory=list)
    clips: dict[str, list[tuple[str, ByMethod]]] = field(default_factory=dict)  # by group

    def means(self) -> dict[str, ByMethod]:
        means = {
            group: self._mean([scores for _, scores in clips])
            for group, clips in self.clips.items()
        }
        if len(patterns := [means[group] for group in means if group in PATTERNS]) > 1:
            means[ALL_PATTERNS] = self._mean(patterns)
        return means

    def differences(self, means: ByMethod) -> ByMethod:
        """Each method's scores less the baseline's."""
        base = means[self.baseline]
        return {
            method: {name: value - base[name] for name, value in scores.items() if name in base}
            for method, scores in means.items()
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "means": self.means(),
            "baseline": self.baseline,
            "differences": {group: self.differences(by) for group, by in self.means().items()},
            "skipped": self.skipped,
            "warnings": self.warnings,
            "published": {group: PUBLISHED[group] for group in self.clips if group in PUBLISHED},
            "clips": [
                {"group": group, "name": name, "scores": scores}
                for group, clips in self.clips.items()
                for name, scores in clips
            ],
        }

    def _mean(self, rows: list[ByMethod]) -> ByMethod:
        return {method: mean_scores(row[method] for row in rows) for method in self.methods}
