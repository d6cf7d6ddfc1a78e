"""Any model on a CPU, through PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from confvfi.inference.cpu.painter import Canvas, paint
from confvfi.inference.cpu.sampling import with_room
from confvfi.inference.engine import Fields, Request
from confvfi.inference.tensors import to_fields, to_levels, to_planes
from confvfi.media.picture import Picture
from confvfi.models.build import load_network
from confvfi.models.config import Geometry
from confvfi.models.network import Encoded, Timing
from confvfi.models.planes import render, working_image
from confvfi.models.synthesis import Synthesis

_NATIVE_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _Frame(NamedTuple):
    canvas: Canvas
    features: Encoded
    geometry: Geometry


class _PairConvolution(nn.Module):
    """A 3x3x3 convolution over two frames, as a 2D one over both frames' channels.

    For a single picture PyTorch falls back to a 3D convolution that is twenty times slower.
    """

    def __init__(self, layer: nn.Conv3d | nn.ConvTranspose3d) -> None:
        super().__init__()
        assert layer.bias is not None
        past, present, future = layer.weight.detach().unbind(2)
        weight = torch.cat([torch.cat([present, future], 1), torch.cat([past, present], 1)])
        self._convolve = partial(
            partial(F.conv_transpose2d, output_padding=1) if layer.transposed else F.conv2d,
            weight=weight.contiguous(memory_format=torch.channels_last),
            bias=layer.bias.detach().repeat(2),
            stride=layer.stride[1:],
            padding=1,
        )

    def forward(self, frames: Tensor) -> Tensor:
        joined = frames.permute(0, 3, 4, 2, 1).flatten(3).permute(0, 3, 1, 2)
        result = self._convolve(joined)
        return torch.unflatten(result, 1, (2, -1)).transpose(1, 2)


class TorchEngine:
    def __init__(self, path: Path, threads: int | None) -> None:
        if threads:
            torch.set_num_threads(threads)
        self._network = load_network(path)
        self._network.channels_last()
        for name, layer in list(self._network.named_modules()):
            if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
                self._network.set_submodule(name, _PairConvolution(layer))

    def fork(self) -> Self:
        return self

    @torch.inference_mode()
    def encode(self, picture: Picture) -> _Frame:
        geometry = self._network.config.geometry(picture.height, picture.width)
        features = self._network.encode(working_image(to_planes(picture), geometry))
        return _Frame(Canvas(picture), features, geometry)

    def fields(self, request: Request) -> Fields:
        return to_fields(self._synthesis(request), request.before.geometry)

    def begin(self, request: Request) -> Callable[[], Picture]:
        return partial(self._render, request)

    def _render(self, request: Request) -> Picture:
        before, after = request.before.canvas, request.after.canvas
        if self._network.config.cubic:
            maps, cell = self.fields(request)
            return paint(Fields(with_room(maps), cell), before, after, request.t)
        like = before.picture
        planes = to_planes(like), to_planes(after.picture)
        made = render(self._synthesis(request), *planes, request.before.geometry, cubic=False)
        luma, chroma = (to_levels(p[0], like.peak).numpy().astype(like.y.dtype) for p in made)
        return Picture(luma[0], chroma[0], chroma[1], like.depth)

    @torch.inference_mode()
    def _synthesis(self, request: Request) -> Synthesis:
        timing = Timing(*(torch.full((1, 1, 1, 1), float(time)) for time in request[3:]))
        before, after, earlier = (frame.features for frame in request[:3])
        with torch.autocast("cpu", enabled=_NATIVE_BFLOAT16):
            return self._network.decode(before, after, earlier, timing)[-1]
