"""RGB images as full-range 4:4:4 pictures, at 16 bits so that 8-bit ones come back exactly."""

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


def from_rgb(image: NDArray[Any]) -> Picture:
    """Height x width x 3, as uint8, uint16, or floats from 0 to 1."""
    matrix = np.column_stack([_TO_YUV * (65535 / _white(image.dtype)), _OFFSET])
    yuv = np.rint(cv2.transform(image.astype(np.float32), matrix)).clip(0, 65535)
    y, u, v = np.ascontiguousarray(yuv.transpose(2, 0, 1), np.uint16)
    return Picture(y, u, v, depth=16)


def to_rgb(picture: Picture, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
    white = _white(np.dtype(dtype))
    inverse = np.linalg.inv(_TO_YUV) * (white / 65535)
    matrix = np.column_stack([inverse, -inverse @ _OFFSET])
    rgb = cv2.transform(np.dstack(picture.planes).astype(np.float32), matrix).clip(0, white)
    image: NDArray[Any] = (rgb if white == 1 else np.rint(rgb)).astype(dtype)
    return image


def _white(dtype: np.dtype[Any]) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)
