"""SSIM and MS-SSIM, with the figures of pytorch-msssim in a small part of its time."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Levels = NDArray[np.float32]  # height x width x channels, from 0 to 255

_WINDOW = cv2.getGaussianKernel(11, 1.5)
_MARGIN = len(_WINDOW) // 2
_LIGHT_FLOOR, _CONTRAST_FLOOR = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_SCALE_WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])
_BAND_ROWS = 64  # few enough to stay in the cache

MIN_MULTISCALE_SIDE = 2 * _MARGIN * 2 ** (len(_SCALE_WEIGHTS) - 1) + 1


class Similarity:
    """Of two pictures. Both figures start from the same pass at full size."""

    def __init__(self, first: Levels, second: Levels) -> None:
        self._first, self._second = first, second
        self._whole, self._structure = _means(first, second)

    def ssim(self) -> float:
        return float(self._whole.mean())

    def ms_ssim(self) -> float:
        first, second, factors = self._first, self._second, [self._structure]
        for _ in _SCALE_WEIGHTS[1:]:
            first, second = _halve(first), _halve(second)
            whole, structure = _means(first, second)
            factors.append(structure)
        factors[-1] = whole
        return float(np.prod(np.maximum(factors, 0) ** _SCALE_WEIGHTS[:, None], axis=0).mean())


def _means(first: Levels, second: Levels) -> NDArray[np.float64]:
    """For each channel, SSIM and then its factor for contrast and structure."""
    height, width, channels = first.shape
    sums = np.zeros((2, channels))
    for top in range(0, height - 2 * _MARGIN, _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS + 2 * _MARGIN)
        # A sum and a difference give every term of the formula in four blurs instead of five.
        sum_power, sum_variance = _moments(first[rows] + second[rows])
        gap_power, gap_variance = _moments(first[rows] - second[rows])
        structure = _agreement(sum_variance, gap_variance, _CONTRAST_FLOOR)
        whole = structure * _agreement(sum_power, gap_power, _LIGHT_FLOOR)
        sums += [np.array(cv2.sumElems(part))[:channels] for part in (whole, structure)]
    sums /= (height - 2 * _MARGIN) * (width - 2 * _MARGIN)
    return sums


def _moments(levels: Levels) -> tuple[Any, Any]:
    """The squared mean and the variance under every window that fits."""
    mean, square = (
        cv2.sepFilter2D(part, -1, _WINDOW, _WINDOW)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        for part in (levels, np.square(levels))
    )
    power = np.square(mean)
    return power, cv2.subtract(square, power)


def _agreement(of_sum: Any, of_gap: Any, floor: float) -> Any:
    raised = of_sum + 2 * floor
    return (raised - of_gap) / (raised + of_gap)


def _halve(levels: Levels) -> Levels:
    """An odd side gets a black first row or column, as in pytorch-msssim."""
    height, width, channels = levels.shape
    even = cv2.copyMakeBorder(levels, height % 2, 0, width % 2, 0, cv2.BORDER_CONSTANT)
    size = even.shape[1] // 2, even.shape[0] // 2
    half = cv2.resize(even, size, interpolation=cv2.INTER_AREA)
    return np.asarray(half, np.float32).reshape(*size[::-1], channels)
