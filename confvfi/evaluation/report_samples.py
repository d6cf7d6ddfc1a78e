"""Chooses the frames that the report shows, and draws them while their case is in memory."""

from dataclasses import dataclass

import cv2

from confvfi.evaluation import pictures
from confvfi.evaluation.cases import Case, MissingFrame
from confvfi.evaluation.methods import arguments_for
from confvfi.evaluation.results import Scores
from confvfi.inference.interpolator import Interpolator
from confvfi.media.picture import Picture

_MAX_SAMPLES = 12


@dataclass(frozen=True)
class Column:
    method: str
    psnr: float | None
    images: dict[str, str]  # data URIs, by what they show


@dataclass(frozen=True)
class ReportSample:
    case: str
    group: str
    gap: MissingFrame
    columns: list[Column]
    motion: dict[str, str]  # each model's flow and mask, by caption
    curves: dict[str, list[tuple[float, float]]]  # each method's PSNR, by frame number


def busiest_gap(case: Case) -> MissingFrame:
    """The missing frame that is least like either of its neighbours."""

    def distance(gap: MissingFrame) -> float:
        truth = case.pictures[gap.index].y
        return min(cv2.norm(truth, case.pictures[end].y) for end in (gap.before, gap.after))

    return max(case.gaps(), key=distance)


class SamplePicker:
    """The report's samples: one a clip, for the clips on which the last method does worst."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, ReportSample]] = {}

    @property
    def samples(self) -> list[ReportSample]:
        return [sample for _, sample in sorted(self._kept.values(), key=lambda kept: kept[0])]

    def offer(
        self,
        case: Case,
        gap: MissingFrame,
        made: dict[str, Picture],
        frames: dict[str, list[Scores]],
        models: dict[str, Interpolator],
    ) -> None:
        gaps = list(case.gaps())
        psnrs = {name: rows[gaps.index(gap)]["psnr"] for name, rows in frames.items()}
        *_, psnr = psnrs.values()
        rival = case.name if case.name in self._kept else None
        if rival is None and len(self._kept) == _MAX_SAMPLES:
            rival = max(self._kept, key=lambda name: self._kept[name][0])
        if rival is not None:
            if self._kept[rival][0] <= psnr:
                return
            del self._kept[rival]
        curves = {
            name: [(float(each.index), row["psnr"]) for each, row in zip(gaps, rows, strict=True)]
            for name, rows in frames.items()
        }
        columns = _draw(case, gap, made, psnrs)
        sample = ReportSample(
            case.name, case.group, gap, columns, _motion(case, gap, models), curves
        )
        self._kept[case.name] = psnr, sample


def _draw(
    case: Case, gap: MissingFrame, made: dict[str, Picture], psnrs: dict[str, float]
) -> list[Column]:
    truth = case.to_rgb(case.pictures[gap.index])
    images = {name: case.to_rgb(picture) for name, picture in made.items()}
    window = pictures.hardest_window([*images.values()][-1], truth)
    columns = []
    for name, image in [(None, truth), *images.items()]:
        views = {"frame": image, "close-up": image[window]}
        uris = {view: pictures.data_uri(shown) for view, shown in views.items()}
        if name is not None:
            uris["error"] = pictures.data_uri(pictures.error_map(image, truth))
        columns.append(Column(name or "truth", psnrs[name] if name else None, uris))
    return columns


def _motion(case: Case, gap: MissingFrame, models: dict[str, Interpolator]) -> dict[str, str]:
    uris = {}
    for name, model in models.items():
        flow, mask = model.explain(*arguments_for(model, case)(gap)[:4])
        uris[f"{name} flow"] = pictures.data_uri(pictures.flow_map(flow))
        uris[f"{name} mask"] = pictures.data_uri(pictures.mask_map(mask))
    return uris
