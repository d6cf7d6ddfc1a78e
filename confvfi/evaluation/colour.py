"""RGB images as full-range 4:4:4 pictures, at 16 bits so that the round trip is exact."""

import numpy as np
from numpy.typing import NDArray

from confvfi.media.picture import Picture

Image = NDArray[np.uint8]

_RED, _BLUE = 0.299, 0.114  # BT.601
_LUMA = np.array([_RED, 1 - _RED - _BLUE, _BLUE])
_TO_YUV = 257 * np.stack(
    [_LUMA, ([0, 0, 1] - _LUMA) / (2 - 2 * _BLUE), ([1, 0, 0] - _LUMA) / (2 - 2 * _RED)]
)
_OFFSET = np.array([0, 32767.5, 32767.5])


def from_rgb(image: Image) -> Picture:
    yuv = np.rint(image @ _TO_YUV.T + _OFFSET).clip(0, 65535).astype(np.uint16)
    y, u, v = np.ascontiguousarray(yuv.transpose(2, 0, 1))
    return Picture(y, u, v, depth=16)


def to_rgb(picture: Picture) -> Image:
    rgb = (np.dstack(picture.planes) - _OFFSET) @ np.linalg.inv(_TO_YUV).T
    image: Image = np.rint(rgb).clip(0, 255).astype(np.uint8)
    return image
