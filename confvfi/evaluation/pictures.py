"""The report's pictures: frames, close-ups, error maps, flow and masks."""

import base64
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.media.colour import Image

FULL_ERROR = 48  # the error, in 8-bit levels, that gets the brightest colour
_SIDE = 480

Window = tuple[slice, slice]


def data_uri(image: MatLike) -> str:
    """An RGB or grey image, scaled to the report's size."""
    scale = _SIDE / max(image.shape[:2])
    way = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(image, None, fx=scale, fy=scale, interpolation=way)
    if scaled.ndim == 3:
        scaled = cv2.cvtColor(scaled, cv2.COLOR_RGB2BGR)
    _, content = cv2.imencode(".jpg", scaled, [cv2.IMWRITE_JPEG_QUALITY, 88])
    return f"data:image/jpeg;base64,{base64.b64encode(content.tobytes()).decode()}"


def hardest_window(made: Image, truth: Image) -> Window:
    """The square, a third of the shorter side, that holds the most error."""
    side = min(truth.shape[:2]) // 3
    error = np.square(_error(made, truth), dtype=np.float32)
    sums = cv2.blur(error, (side, side), anchor=(0, 0))[: 1 - side, : 1 - side]
    left, top = cv2.minMaxLoc(sums)[3]
    return slice(top, top + side), slice(left, left + side)


def error_map(made: Image, truth: Image) -> MatLike:
    scaled = cv2.convertScaleAbs(_error(made, truth), alpha=255 / FULL_ERROR)
    coloured: MatLike = cv2.applyColorMap(scaled, cv2.COLORMAP_INFERNO)
    return cv2.cvtColor(coloured, cv2.COLOR_BGR2RGB)


def flow_map(flow: NDArray[np.float32]) -> MatLike:
    """Hue is direction and saturation is speed, so what stands still is white."""
    speed, degrees = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
    fastest = max(1.0, float(np.percentile(speed, 99)))
    hsv = np.dstack([degrees, np.minimum(speed / fastest, 1), np.ones_like(speed)])
    return cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), alpha=255)


def mask_map(mask: NDArray[np.float32]) -> MatLike:
    return cv2.convertScaleAbs(mask, alpha=255)


def _error(made: Image, truth: Image) -> Any:
    return cv2.absdiff(made, truth).max(axis=2)
