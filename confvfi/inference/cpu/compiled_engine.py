"""A trajectory PMCRNet on a CPU, three times as fast as through PyTorch."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from confvfi.inference.cpu import refining
from confvfi.inference.cpu.jit import kernel
from confvfi.inference.cpu.layers import load_layers
from confvfi.inference.cpu.matching import match, path_offsets
from confvfi.inference.cpu.painter import Canvas, paint
from confvfi.inference.cpu.rows import MARGIN, enlarge
from confvfi.inference.engine import Fields, Floats, Request
from confvfi.media.picture import Picture, Plane
from confvfi.models.config import Geometry, PMCRNetConfig


class _Frame(NamedTuple):
    """Each mapping is by pyramid level."""

    canvas: Canvas
    shrink: int
    images: list[Floats]
    lumas: dict[int, Floats]
    features: dict[int, Floats]


class CompiledEngine:
    def __init__(self, path: Path, config: PMCRNetConfig, threads: int | None) -> None:
        self._config = config
        self._encoder, *self._decoders = load_layers(path, threads)
        self._levels = range(config.levels, config.finest_level - 1, -1)

    def encode(self, picture: Picture) -> _Frame:
        config = self._config
        geometry = config.geometry(picture.height, picture.width)
        image = _working_image(picture, geometry)
        parts = [part.copy() for part in self._encoder(image)]
        images, features = [image, *parts[: config.levels - 1]], parts[config.levels - 1 :]
        lumas = {
            level: _pad(images[level][0], MARGIN, MARGIN, MARGIN, MARGIN)
            for level in {config.match_level(level) for level in self._levels}
        }
        by_level = dict(zip(self._levels, features[::-1], strict=True))
        return _Frame(Canvas(picture), geometry.shrink, images, lumas, by_level)

    def fields(self, request: Request) -> Fields:
        frames: tuple[_Frame, ...] = request[:3]
        times = float(request.t), float(request.earlier_t)
        compared = frames[: self._config.compared_frames]
        estimate = None
        coarser: list[Floats] = []
        for level, decoder in zip(self._levels, self._decoders, strict=True):
            features = tuple(frame.features[level] for frame in compared)
            if estimate is None:
                inputs = refining.first_inputs(features, *times)
                path = np.zeros((6, *frames[0].images[level - 1].shape[1:]), np.float32)
            else:
                images = tuple(frame.images[level] for frame in compared)
                inputs = refining.later_inputs(features, images, estimate, *times)
                path = enlarge(estimate.path, 2)
            lumas = tuple(frame.lumas[self._config.match_level(level)] for frame in frames)
            evidence = match(lumas, path, *times)
            outputs, *coarser = decoder(inputs, evidence.cues, *coarser)
            estimate = refining.refine(path, evidence, outputs, *times)
        assert estimate is not None
        offsets = path_offsets(path, *times)[:4].reshape(2, 2, *path.shape[1:])
        weights = np.concatenate([estimate.mask, 1 - estimate.mask])
        cell = frames[0].shrink << self._config.finest_level - 1
        return Fields(offsets, weights, estimate.residual, estimate.softness, cell)

    def begin(self, request: Request) -> Callable[[], Picture]:
        return lambda: paint(self.fields(request), request.before.canvas, request.after.canvas)


def _working_image(picture: Picture, geometry: Geometry) -> Floats:
    """As `models.planes.working_image` makes it."""
    shrink, height, width = geometry
    luma = _shrink(np.ascontiguousarray(picture.y), shrink, picture.peak)
    rows, columns = luma.shape
    unit = np.float32(1 / picture.peak)
    chroma = (cv2.resize(plane * unit, (columns, rows)) for plane in (picture.u, picture.v))
    return np.stack(
        [_pad(plane, 0, height - rows, 0, width - columns) for plane in (luma, *chroma)]
    )


def _pad(plane: cv2.typing.MatLike, top: int, bottom: int, left: int, right: int) -> Floats:
    return np.asarray(
        cv2.copyMakeBorder(plane, top, bottom, left, right, cv2.BORDER_REPLICATE), np.float32
    )


@kernel
def _shrink(plane: Plane, factor: int, peak: int) -> Floats:
    height, width = plane.shape
    means = np.empty((-(-height // factor), -(-width // factor)), np.float32)
    sums = np.empty(means.shape[1] * factor, np.int32)
    for y in range(len(means)):
        rows = plane[y * factor : (y + 1) * factor]
        sums[:] = 0
        for row in range(len(rows)):
            for x in range(width):
                sums[x] += rows[row, x]
        unit = np.float32(1 / (peak * len(rows) * factor))
        for x in range(means.shape[1]):
            total = 0
            for column in range(np.uint64(x * factor), np.uint64((x + 1) * factor)):
                total += sums[column]
            means[y, x] = np.float32(total) * unit
        means[y, -1] *= factor / (width - (means.shape[1] - 1) * factor)
    return means
