"""Mixing two pictures."""

from typing import Any

import cv2

from confvfi.media.picture import Picture


def cross_fade(first: Picture, second: Picture, t: float) -> Picture:
    """`first` at a t of 0, and `second` at 1."""
    pairs = zip(first.planes, second.planes, strict=True)
    planes: list[Any] = [cv2.addWeighted(a, 1 - t, b, t, 0) for a, b in pairs]
    return Picture(planes[0], planes[1], planes[2], first.depth)
