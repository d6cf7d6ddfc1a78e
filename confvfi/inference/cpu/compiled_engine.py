"""A trajectory PMCRNet on a CPU: OpenVINO runs the layers, and compiled kernels all else."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import NamedTuple, Self

from confvfi.inference.cpu.assembling import first_inputs, later_inputs
from confvfi.inference.cpu.layers import load_layers
from confvfi.inference.cpu.matching import match
from confvfi.inference.cpu.refining import doubled, refine
from confvfi.inference.cpu.sampling import allocate, bordered
from confvfi.inference.cpu.shrinking import pyramid
from confvfi.inference.cpu.synthesis import BorderedPicture, synthesise_picture
from confvfi.inference.engine import EngineRequest
from confvfi.inference.fields import Fields, Floats
from confvfi.media.picture import Picture
from confvfi.models.config import PMCRNetConfig


class _CompiledFrame(NamedTuple):
    """An encoded frame. Each mapping is by pyramid level."""

    source: BorderedPicture
    shrink: int
    images: dict[int, Floats]
    lumas: dict[int, Floats]
    features: dict[int, Floats]


class CompiledEngine:
    def __init__(self, path: Path, config: PMCRNetConfig, threads: int | None) -> None:
        self._config = config
        self._encoder, *self._decoders = load_layers(path, threads)
        self._levels = range(config.levels, config.finest_level - 1, -1)

    def fork(self) -> Self:
        fork = copy(self)
        fork._encoder, *fork._decoders = (each.fork() for each in (self._encoder, *self._decoders))
        return fork

    def encode(self, picture: Picture) -> _CompiledFrame:
        config, source = self._config, BorderedPicture(picture)
        geometry = config.geometry(picture.height, picture.width)
        images = pyramid(source, geometry, config.levels)
        return _CompiledFrame(
            source,
            geometry.shrink,
            {level: images[level] for level in self._levels[1:]},
            {
                level: bordered(images[level][0])
                for level in {*map(config.match_level, self._levels)}
            },
            dict(zip(self._levels, self._encoder(images[0])[::-1], strict=True)),
        )

    def fields(self, request: EngineRequest) -> Fields:
        frames: tuple[_CompiledFrame, ...] = request[:3]
        times = float(request.t), float(request.earlier_t)
        estimate = None
        coarser: list[Floats] = []
        for level, decoder in zip(self._levels, self._decoders, strict=True):
            features = tuple(
                each.features[level] for each in frames[: self._config.compared_frames]
            )
            if estimate is None:
                inputs = first_inputs(features, *times)
                path = allocate(6, 2 * inputs.shape[0], 2 * inputs.shape[1])
                path.fill(0)
            else:
                images = tuple(frame.images[level] for frame in frames[:2])
                inputs = later_inputs(features, images, estimate, *times)
                path = doubled(estimate.path)
            lumas = tuple(frame.lumas[self._config.match_level(level)] for frame in frames)
            evidence = match(lumas, path, *times)
            outputs, *coarser = decoder(inputs, evidence.cues, *coarser)
            estimate = refine(path, evidence, outputs, *times)
        assert estimate is not None
        return Fields(estimate.maps, frames[0].shrink << self._config.finest_level - 1)

    def begin(self, request: EngineRequest) -> Callable[[], Picture]:
        sources = request.before.source, request.after.source
        return lambda: synthesise_picture(self.fields(request), *sources, request.t)
