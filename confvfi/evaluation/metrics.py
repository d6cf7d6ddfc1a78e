"""How close a restored frame is to the true one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case
from confvfi.evaluation.similarity import LEAST_MULTISCALE_SIDE, Similarity
from confvfi.media.picture import Picture

_PSNR_CAP = 60.0  # so that one still frame cannot carry a clip


class Sample:
    """A picture in the forms that the metrics read, each made at most once."""

    def __init__(self, picture: Picture, case: Case) -> None:
        self._picture, self._case = picture, case

    @cached_property
    def rgb(self) -> NDArray[np.float32]:
        return self._case.to_rgb(self._picture).astype(np.float32)

    @cached_property
    def levels(self) -> NDArray[np.float32]:
        """Height x width x channels, from 0 to 255."""
        if self._case.in_rgb:
            return self.rgb
        return self._picture.y[..., None] * np.float32(255 / self._picture.peak)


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
    if min(truth.levels.shape[:2]) < LEAST_MULTISCALE_SIDE:
        return None
    return _similarity(made, truth).ms_ssim()


def _lpips(made: Sample, truth: Sample) -> float:
    network = _lpips_network()
    network.reset()  # it would keep every score otherwise
    return float(network(_tensor(made.rgb / 255), _tensor(truth.rgb / 255)))


@cache
def _lpips_network() -> Any:
    try:
        from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

        return LearnedPerceptualImagePatchSimilarity("alex", normalize=True).requires_grad_(False)
    except ImportError as error:
        raise ConfvfiError("lpips needs an extra: pip install 'confvfi[lpips]'") from error
    except RuntimeError as error:
        raise ConfvfiError(f"lpips needs the torchvision built for this torch: {error}") from error
    except OSError as error:
        raise ConfvfiError(f"lpips cannot get AlexNet's weights: {error}") from error


def _tensor(image: NDArray[Any]) -> Any:
    import torch

    return torch.from_numpy(image).permute(2, 0, 1)[None]


@dataclass(frozen=True)
class Metric:
    label: str
    digits: int
    higher_is_better: bool
    measure: Callable[[Sample, Sample], float | None]


METRICS = {
    "psnr": Metric("PSNR", 2, True, _psnr),
    "ssim": Metric("SSIM", 4, True, _ssim),
    "ms-ssim": Metric("MS-SSIM", 4, True, _ms_ssim),
    "ie": Metric("IE", 2, False, _interpolation_error),
    "lpips": Metric("LPIPS", 4, False, _lpips),
}


def choose_metrics(names: Sequence[str]) -> dict[str, Metric]:
    """PSNR is always among them. Fails now if one cannot run."""
    if unknown := [name for name in names if name not in METRICS]:
        raise ConfvfiError(f"no metric {unknown[0]!r}: use {', '.join(METRICS)}")
    if "lpips" in names:
        _lpips_network()
    return {name: metric for name, metric in METRICS.items() if name in ("psnr", *names)}
