"""Cutting clips into runs: square tiles followed through a few consecutive frames."""

import logging
import random
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from confvfi.analysis.cuts import change, is_cut, thumbnail
from confvfi.errors import ConfvfiError
from confvfi.training.clips import Clip, clip_weights

RUN_FRAMES = 12
RUNS_PER_STRETCH = 8
_STRETCH_FRAMES = 24
_ATTEMPTS = 50
# Far below what an encoder may add: skipping a calm real frame would make the time steps uneven.
_REPEAT_CHANGE = 1.0
_REPEAT_RATIO = 0.2
_SMALLEST_SIDE = 192
_MOTION_GRID = 16

log = logging.getLogger(__name__)


class Runs(NamedTuple):
    tiles: NDArray[np.uint8]  # run, frame, YUV, height, width
    length: int  # how many of the frames are in use


class RunCutter:
    """`draw(n)` depends on the seed and n alone, which is what makes resumption exact."""

    def __init__(self, clips: list[Clip], tile: int, seed: int, rescale: bool) -> None:
        self.tile = tile
        self._clips, self._seed, self._rescale = clips, seed, rescale
        self._cumulative_weights = list(accumulate(clip_weights(clips)))

    def draw(self, number: int) -> Runs:
        rng = random.Random(f"{self._seed}/{number}")
        for _ in range(_ATTEMPTS):
            clip = rng.choices(self._clips, cum_weights=self._cumulative_weights)[0]
            frames = longest_shot(self._read_stretch(clip, rng))
            if len(frames) >= 3:
                return self._cut(frames, rng)
        raise ConfvfiError(f"{_ATTEMPTS} stretches of footage in a row were still, cut or damaged")

    def _read_stretch(self, clip: Clip, rng: random.Random) -> list[MatLike]:
        start = rng.randint(0, max(0, clip.frames - _STRETCH_FRAMES))
        scale = rng.choice((1, 1, 1, 0.7, 0.5, 0.35)) if self._rescale else 1
        frames = []
        for frame in clip.read(start, _STRETCH_FRAMES):
            if scale < 1 and min(frame.shape[:2]) * scale >= _SMALLEST_SIDE:
                frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2YCrCb))
        if len(frames) < 3:
            log.warning("Skipping %s from frame %d: it is damaged there", clip.path, start)
        return frames

    def _cut(self, frames: list[MatLike], rng: random.Random) -> Runs:
        length = min(RUN_FRAMES, len(frames))
        tiles = np.zeros((RUNS_PER_STRETCH, RUN_FRAMES, 3, self.tile, self.tile), np.uint8)
        for run in tiles:
            start = rng.randint(0, len(frames) - length)
            top, left = self._place(frames[start], frames[start + length // 2], rng)
            for tile, frame in zip(run, frames[start : start + length], strict=False):
                crop = frame[top : top + self.tile, left : left + self.tile]
                rows, columns = self.tile - crop.shape[0], self.tile - crop.shape[1]
                margins = rows // 2, (rows + 1) // 2, columns // 2, (columns + 1) // 2
                padded = cv2.copyMakeBorder(crop, *margins, cv2.BORDER_REFLECT_101)
                tile[0], tile[2], tile[1] = cv2.split(padded)
        return Runs(tiles, length)

    def _place(self, first: MatLike, later: MatLike, rng: random.Random) -> tuple[int, int]:
        """Most of a call's picture is still, so tiles are centred where something moves."""
        sample = np.s_[::_MOTION_GRID, ::_MOTION_GRID, 0]
        motion = np.minimum(cv2.absdiff(first[sample], later[sample]), 24) ** 1.5 + 0.5
        cell = rng.choices(range(motion.size), motion.ravel().tolist())[0]
        top, left = (
            max(0, min(index * _MOTION_GRID - self.tile // 2, size - self.tile))
            for index, size in zip(divmod(cell, motion.shape[1]), first.shape, strict=False)
        )
        return top, left


def longest_shot(frames: list[MatLike]) -> list[MatLike]:
    """The longest part with no cut in it, less the frames that repeat the one before."""
    if len(frames) < 2:
        return frames
    lumas = [np.ascontiguousarray(frame[..., 0], np.uint8) for frame in frames]
    shots = [[0]]
    for index in range(1, len(frames)):
        if is_cut(lumas[index - 1], lumas[index]):
            shots.append([])
        shots[-1].append(index)
    first, *rest = max(shots, key=len)
    sketches = {index: thumbnail(lumas[index]) for index in (first, *rest)}
    changes = {index: change(sketches[index - 1], sketches[index]) for index in rest}
    usual = float(np.percentile([0, *changes.values()], 75))
    least = max(_REPEAT_CHANGE, min(_REPEAT_RATIO * usual, 4 * _REPEAT_CHANGE))
    return [frames[first], *(frames[index] for index in rest if changes[index] > least)]
