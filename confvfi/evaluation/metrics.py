"""The metrics: how close a restored frame is to the true one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case
from confvfi.evaluation.similarity import MIN_MULTISCALE_SIDE, Similarity
from confvfi.media.picture import Picture
from confvfi.models.detail import DETAIL_FILTER

if TYPE_CHECKING:
    from torch import Tensor

    from confvfi.models.lpips import Lpips

_PSNR_CAP = 60.0  # so that one still frame cannot carry a clip


class Sample:
    """A picture in the forms that the metrics read, each made at most once."""

    def __init__(self, picture: Picture, case: Case, window: tuple[slice, ...] = ()) -> None:
        self._picture, self._case, self._window = picture, case, window

    @cached_property
    def rgb(self) -> NDArray[np.float32]:
        return self._case.to_rgb(self._picture).astype(np.float32)

    @cached_property
    def levels(self) -> NDArray[np.float32]:
        """Height x width x channels, from 0 to 255."""
        if self._case.in_rgb:
            return self.rgb
        return self._picture.y[..., None] * np.float32(255 / self._picture.peak)

    @property
    def window(self) -> NDArray[np.float32]:
        """The levels in which looks are judged."""
        return self.levels[self._window]

    @cached_property
    def lpips_features(self) -> list["Tensor"]:
        import torch

        black, span = (0, 255) if self._case.in_rgb else (16, 219)
        image = torch.from_numpy((self.window - black) / span).permute(2, 0, 1)
        return _lpips_network().features(image[None])


def _psnr(made: Sample, truth: Sample) -> float:
    return min(cv2.PSNR(made.levels, truth.levels, 255), _PSNR_CAP)


def _interpolation_error(made: Sample, truth: Sample) -> float:
    return cv2.norm(made.levels, truth.levels, cv2.NORM_L1) / truth.levels.size


@lru_cache(maxsize=1)
def _similarity(made: Sample, truth: Sample) -> Similarity:
    return Similarity(made.levels, truth.levels)


def _ssim(made: Sample, truth: Sample) -> float:
    return _similarity(made, truth).ssim()


def _ms_ssim(made: Sample, truth: Sample) -> float | None:
    if min(truth.levels.shape[:2]) < MIN_MULTISCALE_SIDE:
        return None
    return _similarity(made, truth).ms_ssim()


def _detail(made: Sample, truth: Sample) -> float:
    new, real = (cv2.filter2D(s.window, -1, DETAIL_FILTER).var() + 1e-3 for s in (made, truth))
    return float(new / real)


def _lpips(made: Sample, truth: Sample) -> float:
    return float(_lpips_network().distance(made.lpips_features, truth.lpips_features))


@cache
def _lpips_network() -> "Lpips":
    from confvfi.models.lpips import Lpips

    return Lpips()


@dataclass(frozen=True)
class Metric:
    label: str
    digits: int
    ideal: float  # the value that is nearest to this one is the best
    measure: Callable[[Sample, Sample], float | None]
    stride: int = 1  # it is measured on one missing frame in this many


METRICS = {
    "psnr": Metric("PSNR", 2, _PSNR_CAP, _psnr),
    "ssim": Metric("SSIM", 4, 1, _ssim),
    "ms-ssim": Metric("MS-SSIM", 4, 1, _ms_ssim),
    "ie": Metric("IE", 2, 0, _interpolation_error),
    "detail": Metric("Detail", 2, 1, _detail),
    "lpips": Metric("LPIPS", 4, 0, _lpips, stride=7),
}


def choose_metrics(names: Sequence[str]) -> dict[str, Metric]:
    """PSNR is always among them. Fails now if one cannot run."""
    if unknown := [name for name in names if name not in METRICS]:
        raise ConfvfiError(f"no metric {unknown[0]!r}: use {', '.join(METRICS)}")
    if "lpips" in names:
        _lpips_network()
    return {name: metric for name, metric in METRICS.items() if name in ("psnr", *names)}
