"""RGB images as full-range 4:4:4 pictures, at 16 bits so that 8-bit ones come back exactly."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from confvfi.media.picture import Picture

Image = NDArray[np.uint8]

_RED, _BLUE = 0.299, 0.114  # BT.601
_LUMA = np.array([_RED, 1 - _RED - _BLUE, _BLUE])
_TO_YUV = np.stack(
    [_LUMA, ([0, 0, 1] - _LUMA) / (2 - 2 * _BLUE), ([1, 0, 0] - _LUMA) / (2 - 2 * _RED)]
)
_OFFSET = np.array([0, 32767.5, 32767.5])
_WHITE = 65535
_BAND_PIXELS = 1 << 15
_FORWARDS = np.column_stack([_TO_YUV, _OFFSET])
_BACKWARDS = np.linalg.inv(np.vstack([_FORWARDS, [0, 0, 0, 1]]))[:3]


def from_rgb(image: NDArray[Any]) -> Picture:
    """Height x width x 3, as uint8, uint16, or floats from 0 to 1."""
    planar = image.strides[2] > image.strides[1] > 0  # as in a tensor; NumPy is slow to weave it
    planes = np.empty((3, *image.shape[:2]), np.uint16)
    for rows in _bands(*image.shape[:2]):
        band = image[rows]
        deep = cv2.merge([_deepen(band[..., n]) for n in range(3)]) if planar else _deepen(band)
        cv2.split(cv2.transform(deep, _FORWARDS), list(planes[:, rows]))
    return Picture(planes[0], planes[1], planes[2], depth=16)


def to_rgb(picture: Picture, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
    image = np.empty((picture.height, picture.width, 3), dtype)
    for rows in _bands(picture.height, picture.width):
        deep = cv2.transform(cv2.merge([plane[rows] for plane in picture.planes]), _BACKWARDS)
        if image.dtype.kind == "f":
            image[rows] = np.divide(deep, _WHITE, dtype=np.float32)
        elif image.dtype == np.uint8:
            image[rows] = cv2.convertScaleAbs(deep, alpha=255 / _WHITE)
        else:
            image[rows] = deep
    return image


def _bands(height: int, width: int) -> Iterator[slice]:
    """Steps over a few rows stay in the cache. Over a picture, each would need fresh memory."""
    step = max(1, _BAND_PIXELS // width)
    return (slice(top, top + step) for top in range(0, height, step))


def _deepen(samples: NDArray[Any]) -> Any:
    if samples.dtype == np.uint8:
        return np.multiply(samples, _WHITE // 255, dtype=np.uint16)
    if samples.dtype == np.uint16:
        return samples
    single = samples.astype(np.float32, copy=False)
    return cv2.addWeighted(single, _WHITE, single, 0, 0, dtype=cv2.CV_16U)  # rounds and clips
