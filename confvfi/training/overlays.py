"""Fixed overlays, such as name tags and captions, which must stay put as the picture moves."""

import random
import string

import cv2
import numpy as np
from numpy.typing import NDArray

_FONTS = cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX


def draw_overlay(tiles: NDArray[np.uint8], rng: random.Random) -> None:
    """Burn one line of text, on a box or bare, into all of (..., YUV, height, width) alike."""
    side = tiles.shape[-1]
    text = "".join(
        rng.choices(string.ascii_letters + string.digits + " " * 8, k=rng.randint(4, 24))
    )
    font, scale = rng.choice(_FONTS), 0.35 * 4 ** rng.random()
    thickness = rng.randint(1, 1 + round(scale))
    (width, height), descent = cv2.getTextSize(text, font, scale, thickness)
    x, y = rng.randint(0, side) - width // 2, rng.randint(side // 4, 3 * side // 4)
    box, letters = np.zeros((2, side, side), np.uint8)
    opacity = rng.choice((0, 0, rng.randint(90, 200), 255))
    cv2.rectangle(box, (x - 4, y - height - 4), (x + width + 4, y + descent + 4), (opacity,), -1)
    cv2.putText(letters, text, (x, y), font, scale, (255,), thickness, cv2.LINE_AA)
    dark, light = rng.randint(0, 70), rng.randint(190, 255)
    levels = (dark, light) if rng.random() < 0.75 else (light, dark)
    rows = slice(max(y - height - 4, 0), y + descent + 5)
    for cover, level in zip((box, letters), levels, strict=True):
        colour = np.array([level, rng.gauss(128, 12), rng.gauss(128, 12)], np.float32)[
            :, None, None
        ]
        band = tiles[..., rows, :]
        band[...] = band + (colour - band) * (cover[rows] / np.float32(255)) + 0.5
