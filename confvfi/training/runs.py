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
from confvfi.media.picture import Picture
from confvfi.training.clips import Clip, clip_weights
from confvfi.training.overlays import draw_overlay

RUN_FRAMES = 12
RUNS_PER_STRETCH = 8
_STRETCH_FRAMES = 24
_ATTEMPTS = 50
# Far below what an encoder may add: skipping a calm real frame would make the time steps uneven.
_REPEAT_CHANGE = 1.0
_REPEAT_RATIO = 0.2
_MIN_SIDE = 192
_MOTION_GRID = 16
_OVERLAY_SHARE = 0.12
_MIN_KBPS, _MAX_KBPS = 150, 600
_MAX_CALL_PIXELS = 960 * 540  # no sender keeps a larger picture at those rates

log = logging.getLogger(__name__)


class Runs(NamedTuple):
    tiles: NDArray[np.uint8]  # run, frame, YUV, height, width
    length: int  # how many of the frames are in use
    targets: list[int]  # for each run, the one with its true frames: itself, unless compressed


class RunCutter:
    """A source of runs. `draw(n)` depends on the seed and n alone, so resumption is exact.

    `augment` rescales footage and draws overlays. In a `compressed` share of the stretches, each
    run comes twice: as it is, and after a codec.
    """

    def __init__(
        self, clips: list[Clip], tile: int, seed: int, augment: bool, compressed: float = 0
    ) -> None:
        self.tile = tile
        self._clips, self._seed = clips, seed
        self._augment, self._compressed = augment, compressed
        self._cumulative_weights = list(accumulate(clip_weights(clips)))

    def draw(self, number: int) -> Runs:
        rng = random.Random(f"{self._seed}/{number}")
        for _ in range(_ATTEMPTS):
            clip = rng.choices(self._clips, cum_weights=self._cumulative_weights)[0]
            compress = rng.random() < self._compressed
            frames = longest_shot(self._read_stretch(clip, compress, rng))
            if len(frames) >= 3:
                return self._cut([frames, _received(frames, rng)] if compress else [frames], rng)
        raise ConfvfiError(f"{_ATTEMPTS} stretches of footage in a row were still, cut or damaged")

    def _read_stretch(self, clip: Clip, compress: bool, rng: random.Random) -> list[MatLike]:
        start = rng.randint(0, max(0, clip.frames - _STRETCH_FRAMES))
        scale = rng.choice((1, 1, 1, 0.7, 0.5, 0.35)) if self._augment else 1
        if compress:
            scale = min(scale, (_MAX_CALL_PIXELS / clip.pixels) ** 0.5)
        frames = []
        for frame in clip.read(start, _STRETCH_FRAMES):
            if scale < 1 and min(frame.shape[:2]) * scale >= _MIN_SIDE:
                frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            frames.append(frame)
        if len(frames) < 3:
            log.warning("Skipping %s from frame %d: it is damaged there", clip.path, start)
        return frames

    def _cut(self, versions: list[list[MatLike]], rng: random.Random) -> Runs:
        """The first version is the true one."""
        frames, length = versions[0], min(RUN_FRAMES, len(versions[0]))
        tiles = np.zeros((RUNS_PER_STRETCH, RUN_FRAMES, 3, self.tile, self.tile), np.uint8)
        for alike in tiles.reshape(-1, len(versions), *tiles.shape[1:]):
            # The later of two starts: an encoder's rate has settled by then.
            start = max(rng.randint(0, len(frames) - length) for _ in versions)
            top, left = self._place(frames[start], frames[start + length // 2], rng)
            for run, version in zip(alike, versions, strict=True):
                for tile, frame in zip(run, version[start : start + length], strict=False):
                    crop = frame[top : top + self.tile, left : left + self.tile]
                    tile[0], tile[2], tile[1] = cv2.split(self._padded(crop))
            if self._augment and rng.random() < _OVERLAY_SHARE:
                draw_overlay(alike, rng)
        return Runs(tiles, length, [run - run % len(versions) for run in range(len(tiles))])

    def _padded(self, crop: MatLike) -> MatLike:
        rows, columns = self.tile - crop.shape[0], self.tile - crop.shape[1]
        margins = rows // 2, (rows + 1) // 2, columns // 2, (columns + 1) // 2
        return cv2.copyMakeBorder(crop, *margins, cv2.BORDER_REFLECT_101)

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


def _received(frames: list[MatLike], rng: random.Random) -> list[MatLike]:
    from confvfi.media.transmission import CODECS, transmit  # only this needs PyAV

    pictures = [Picture(*(np.asarray(p, np.uint8) for p in cv2.split(f))) for f in frames]  # type: ignore[arg-type]
    kbps = round(_MIN_KBPS * (_MAX_KBPS / _MIN_KBPS) ** rng.random())
    received = transmit(pictures, rng.choice(list(CODECS)), kbps, rng.choice((15, 30)))
    return [cv2.merge(picture.planes) for picture in received]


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
