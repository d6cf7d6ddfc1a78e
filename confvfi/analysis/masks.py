"""Small steps of image morphology."""

import cv2
import numpy as np
from cv2.typing import MatLike

from confvfi.media.picture import Plane
from confvfi.media.regions import Box, Mask


def eight_bit(plane: MatLike, depth: int) -> Plane:
    return np.asarray(plane if depth == 8 else np.right_shift(plane, depth - 8), np.uint8)


def above(levels: MatLike, limit: float) -> Mask:
    return np.asarray(cv2.threshold(levels, limit, 1, cv2.THRESH_BINARY)[1], np.uint8)


def grow(mask: MatLike, width: int, height: int) -> Mask:
    return np.asarray(cv2.dilate(mask, kernel(width, height)), np.uint8)


def spread(levels: MatLike, width: int, height: int = 1) -> MatLike:
    """The range of the levels near each sample."""
    return cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, kernel(width, height))


def kernel(width: int, height: int = 1) -> MatLike:
    return np.ones((height, width), np.uint8)


def boxes(mask: Mask) -> list[Box]:
    """The bounding box of each connected part."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [Box(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, outlines)]
