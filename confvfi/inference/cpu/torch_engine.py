"""Any model on a CPU, through PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import torch

from confvfi.inference.cpu.synthesis import BorderedPicture, synthesise_picture
from confvfi.inference.engine import EngineRequest
from confvfi.inference.fields import Fields
from confvfi.inference.tensors import to_fields, to_levels, to_planes
from confvfi.media.picture import Picture
from confvfi.models.build import load_network
from confvfi.models.config import Geometry
from confvfi.models.network import Encoded, RelativeTimes, has_bfloat16
from confvfi.models.planes import render, working_image
from confvfi.models.synthesis import Synthesis


class _TorchFrame(NamedTuple):
    source: BorderedPicture
    features: Encoded
    geometry: Geometry


class TorchEngine:
    def __init__(self, path: Path, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        self._network = load_network(path)
        self._network.channels_last()

    def fork(self) -> Self:
        return self

    @torch.inference_mode()
    def encode(self, picture: Picture) -> _TorchFrame:
        geometry = self._network.config.geometry(picture.height, picture.width)
        features = self._network.encode(working_image(to_planes(picture), geometry))
        return _TorchFrame(BorderedPicture(picture), features, geometry)

    def fields(self, request: EngineRequest) -> Fields:
        return to_fields(self._synthesis(request), request.before.geometry)

    def begin(self, request: EngineRequest) -> Callable[[], Picture]:
        return partial(self._render, request)

    def _render(self, request: EngineRequest) -> Picture:
        before, after = request.before.source, request.after.source
        if self._network.config.cubic:
            return synthesise_picture(self.fields(request), before, after, request.t)
        like = before.picture
        planes = to_planes(like), to_planes(after.picture)
        made = render(self._synthesis(request), *planes, request.before.geometry, cubic=False)
        luma, chroma = (to_levels(p[0], like.peak).numpy().astype(like.y.dtype) for p in made)
        return Picture(luma[0], chroma[0], chroma[1], like.depth)

    @torch.inference_mode()
    def _synthesis(self, request: EngineRequest) -> Synthesis:
        timing = RelativeTimes(*(torch.full((1, 1, 1, 1), float(time)) for time in request[3:]))
        before, after, earlier = (frame.features for frame in request[:3])
        with torch.autocast("cpu", enabled=has_bfloat16(timing.t.device)):
            return self._network.decode(before, after, earlier, timing)[-1]
