"""Stages what calls do to footage: galleries, captions, marks and flashes."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from confvfi.media.picture import Picture
from confvfi.media.regions import Box, copy, crop, paste

_SPEECH = "so what we saw in the third quarter was a steady rise in the number of calls".split()  # noqa: SIM905


def fitted(picture: Picture, width: int, height: int) -> Picture:
    """The picture's middle, scaled to fill an even size, as 4:2:0."""
    scale = min(picture.width / width, picture.height / height)
    left, top = int(picture.width - width * scale) // 2, int(picture.height - height * scale) // 2
    middle = crop(picture, Box(left, top, picture.width - left, picture.height - top))
    planes: list[Any] = [
        cv2.resize(plane, (width // step, height // step), interpolation=cv2.INTER_AREA)
        for plane, step in zip(middle.planes, (1, 2, 2), strict=True)
    ]
    return Picture(*planes)


def grid(columns: int, rows: int, gutter: int, width: int = 640, height: int = 360) -> list[Box]:
    across, down = width // columns // 2 * 2, height // rows // 2 * 2
    return [
        Box(x + gutter, y + gutter, x + across - gutter, y + down - gutter)
        for y in range(0, rows * down, down)
        for x in range(0, columns * across, across)
    ]


def gallery(pictures: Sequence[Picture], tiles: Sequence[Box]) -> Picture:
    """Each picture in its tile, on a dark ground."""
    width = max(tile.right for tile in tiles) + tiles[0].left
    height = max(tile.bottom for tile in tiles) + tiles[0].top
    u, v = np.full((2, height // 2, width // 2), 128, np.uint8)
    whole = Picture(np.full((height, width), 30, np.uint8), u, v)
    for picture, tile in zip(pictures, tiles, strict=True):
        place = crop(whole, tile)
        paste(fitted(picture, place.width, place.height), place)
    return whole


def with_caption(picture: Picture, number: int, *, boxed: bool = True) -> Picture:
    """A line of white words, on a black box or with a black outline. Each number has its own."""
    rng, result = random.Random(number), copy(picture)
    words, size = " ".join(rng.sample(_SPEECH, rng.randint(4, 7))), picture.width / 1000
    (width, height), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    x, y = (picture.width - width) // 2, picture.height - 2 * height
    if boxed:
        ground = crop(result, Box(max(0, x - 6), y - height - 4, x + width + 6, y + 8))
        ground.y[:], ground.u[:], ground.v[:] = 16, 128, 128
    for dx, dy, level in (-1, -1, 16), (1, 1, 16), (-1, 1, 16), (1, -1, 16), (0, 0, 235):
        place = x + dx, y + dy
        cv2.putText(result.y, words, place, cv2.FONT_HERSHEY_SIMPLEX, size, level, 1, cv2.LINE_AA)
    return result


def with_dot(picture: Picture, radius: int) -> Picture:
    """A red recording mark in the corner."""
    result = copy(picture)
    for plane, step, level in zip(result.planes, (1, 2, 2), (81, 90, 240), strict=True):
        cv2.circle(plane, (32 // step, 32 // step), radius // step, level, -1)
    return result


def with_flash(picture: Picture, levels: int) -> Picture:
    return replace(picture, y=np.minimum(picture.y, 255 - levels) + np.uint8(levels))


def inlaid(inner: Picture, outer: Picture) -> Picture:
    """An oval of one picture in the middle of another, as a new person before the same wall."""
    oval, result = np.zeros(outer.y.shape, np.uint8), copy(outer)
    middle = outer.width // 2, outer.height // 2
    cv2.ellipse(oval, middle, (outer.width // 5, outer.height // 3), 0, 0, 360, 1, -1)
    paste(inner, result, oval)
    return result
