"""A network from samples to samples, for pictures of one format. A picture is one flat array."""

import math

import torch
from torch import Tensor

from confvfi.inference.tensors import to_levels
from confvfi.media.picture import Format, Picture
from confvfi.models.network import Network, RelativeTimes
from confvfi.models.planes import Planes, cell_size, render, working_image
from confvfi.models.synthesis import Synthesis


class GpuPipeline:
    """The work that is graphed. An encoded frame is one run of bytes, so it moves in one call."""

    def __init__(self, network: Network, format: Format, fused: bool) -> None:
        self._network, self._format, self._fused = network, format, fused
        self._peak = (1 << format.depth) - 1
        self._sizes = [math.prod(format.luma), 2 * math.prod(format.chroma)]
        self._parts: list[Tensor] = []
        self.geometry = network.config.geometry(*format.luma)
        self.dtype = torch.uint8 if format.depth == 8 else torch.uint16
        self.samples = sum(self._sizes)

    def view(self, samples: Tensor) -> Picture:
        flat, (luma, chroma, depth) = samples.numpy(), self._format
        u, v = flat[self._sizes[0] :].reshape(2, *chroma)
        return Picture(flat[: self._sizes[0]].reshape(luma), u, v, depth)

    def encode(self, samples: Tensor) -> Tensor:
        image = working_image(self._floats(self._split(samples)), self.geometry)
        with torch.autocast("cuda", enabled=samples.is_cuda, cache_enabled=False):
            parts = [*self._network.encode(image), samples]
        self._parts = [torch.empty_like(part, device="meta") for part in parts]
        return torch.cat([part.as_strided([part.numel()], [1]).view(torch.uint8) for part in parts])

    def decode(self, times: Tensor, *frames: Tensor) -> tuple[Tensor, Synthesis]:
        before, after, earlier = map(self._unpack, frames)
        timing = RelativeTimes(*times.view(2, 1, 1, 1, 1))
        with torch.autocast("cuda", enabled=times.is_cuda, cache_enabled=False):
            synthesis = self._network.decode(before[:-1], after[:-1], earlier[:-1], timing)[-1]
        return self._synthesise(synthesis, before[-1], after[-1]), synthesis

    def _synthesise(self, synthesis: Synthesis, before: Tensor, after: Tensor) -> Tensor:
        first, second, cubic = self._split(before), self._split(after), self._network.config.cubic
        if self._fused and cubic:
            from confvfi.inference.cuda.synthesis import synthesise_picture

            made, cell = torch.empty_like(before), cell_size(synthesis, self.geometry)
            synthesise_picture(self._split(made), synthesis, first, second, cell, self._peak)
            return made
        planes = render(synthesis, self._floats(first), self._floats(second), self.geometry, cubic)
        levels = to_levels(torch.cat([plane.flatten() for plane in planes]), self._peak)
        return levels.to(self.dtype)

    def _unpack(self, frame: Tensor) -> list[Tensor]:
        runs = torch.split(frame, [part.nbytes for part in self._parts])
        return [
            run.view(part.dtype).as_strided(part.shape, part.stride())
            for run, part in zip(runs, self._parts, strict=True)
        ]

    def _split(self, samples: Tensor) -> Planes:
        luma, chroma = samples.split(self._sizes)
        return Planes(luma.view(1, 1, *self._format.luma), chroma.view(1, 2, *self._format.chroma))

    def _floats(self, planes: Planes) -> Planes:
        return Planes(*(plane.float() / self._peak for plane in planes))
