"""Tells text and interface elements, which must not be warped, from camera pictures."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.media.picture import Plane

_SAMPLED_ROWS = 72
# In 8-bit levels.
_FLAT, _CHANGED, _STROKE = 2, 24, 64
# Shares of the picture, and of the zone around what changed.
_PICTURE_BLANK, _ZONE_FLAT, _ZONE_STROKES = 0.4, 0.15, 0.05
_LEAST_TEXT = 0.02  # of the picture


def is_text_change(before: Plane, after: Plane, depth: int = 8) -> bool:
    """Whether what changed is thin strokes on a flat ground, as when a page scrolls.

    A face in the corner of a still slide is not, so it can be filled.
    """
    first, second = _rows(before, depth), _rows(after, depth)
    drawn = [rows for rows in (first, second) if _is_drawn(rows)]
    if not drawn:
        return False
    changed = (cv2.absdiff(first, second) > _CHANGED).astype(np.uint8)
    zone = cv2.dilate(changed, _across(17)).astype(bool)
    return bool(zone.any()) and any(_has_text(rows, zone) for rows in drawn)


def is_screen(plane: Plane, depth: int = 8) -> bool:
    """Whether the picture as a whole is a page, a slide or a desktop."""
    rows = _rows(plane, depth)
    if not _is_drawn(rows):
        return False
    zone = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, _across(17)) > _CHANGED
    return bool(zone.mean() > _LEAST_TEXT) and _has_text(rows, zone)


def _is_drawn(rows: MatLike) -> bool:
    """Long runs of exactly one level are rare in what a camera sees, even after compression."""
    varied = cv2.countNonZero(cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, _across(9)))
    return varied < (1 - _PICTURE_BLANK) * rows.size


def _has_text(rows: MatLike, zone: NDArray[np.bool_]) -> bool:
    flat = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, _across(3)) <= _FLAT
    if flat[zone].mean() < _ZONE_FLAT:
        return False
    widest_stroke = _across(max(5, rows.shape[1] // 160 | 1))
    light = cv2.morphologyEx(rows, cv2.MORPH_TOPHAT, widest_stroke)
    dark = cv2.morphologyEx(rows, cv2.MORPH_BLACKHAT, widest_stroke)
    return bool((np.maximum(light, dark)[zone] > _STROKE).mean() > _ZONE_STROKES)


def _rows(plane: Plane, depth: int) -> MatLike:
    rows = plane[:: max(1, plane.shape[0] // _SAMPLED_ROWS)]
    return rows if depth == 8 else (rows >> depth - 8).astype(np.uint8)


def _across(width: int) -> MatLike:
    return np.ones((1, width), np.uint8)
