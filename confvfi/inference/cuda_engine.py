"""Any model on a GPU: half precision, whole-number transfers, and a CUDA graph per format."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from confvfi.inference.engine import Fields, Request
from confvfi.inference.tensors import to_fields, to_levels
from confvfi.media.picture import Picture
from confvfi.models.build import load_network
from confvfi.models.network import Network, Timing
from confvfi.models.planes import Planes, render, working_image
from confvfi.models.synthesis import Synthesis

_FORMATS_KEPT = 16


class _Format(NamedTuple):
    luma: tuple[int, ...]
    chroma: tuple[int, ...]
    depth: int


class _Frame(NamedTuple):
    format: _Format
    tensors: list[Tensor]  # the samples, then what the network made of them


class _Graph:
    """Records `function` once. Its results stay valid until the next call."""

    def __init__(
        self, function: Callable[..., Sequence[Tensor]], examples: Sequence[Tensor]
    ) -> None:
        self._inputs = [example.clone() for example in examples]
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function(*self._inputs)  # cuDNN may not choose its kernels during a capture
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self.outputs = function(*self._inputs)

    def __call__(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        for target, source in zip(self._inputs, inputs, strict=True):
            target.copy_(source, non_blocking=True)
        self._graph.replay()
        return self.outputs


class _Pipeline:
    """The network for pictures of one format. A picture travels as one flat array of samples."""

    def __init__(self, network: Network, format: _Format) -> None:
        self._network, self._format = network, format
        self._peak = (1 << format.depth) - 1
        self.geometry = network.config.geometry(*format.luma)
        self._sizes = [int(np.prod(format.luma)), 2 * int(np.prod(format.chroma))]
        self.dtype = torch.uint8 if format.depth == 8 else torch.uint16
        samples = torch.zeros(sum(self._sizes), device="cuda").to(self.dtype)
        self.encode = _Graph(self._encode, [samples])
        frame = [samples, *self.encode([samples])]
        self.decode = _Graph(self._decode, [torch.zeros(2, device="cuda"), *frame * 3])

    def staging(self) -> Tensor:
        return torch.empty(sum(self._sizes), dtype=self.dtype, pin_memory=True)

    def view(self, samples: Tensor) -> Picture:
        luma, chroma = (plane[0].numpy() for plane in self._split(samples))
        return Picture(luma[0], chroma[0], chroma[1], self._format.depth)

    def _split(self, samples: Tensor) -> Planes:
        luma, chroma = samples.split(self._sizes)
        return Planes(luma.view(1, 1, *self._format.luma), chroma.view(1, 2, *self._format.chroma))

    def _planes(self, samples: Tensor) -> Planes:
        return self._split(samples.float() / self._peak)

    def _encode(self, samples: Tensor) -> Sequence[Tensor]:
        image = working_image(self._planes(samples), self.geometry)
        with torch.autocast("cuda", cache_enabled=False):
            return self._network.encode(image)

    def _decode(self, times: Tensor, *tensors: Tensor) -> Sequence[Tensor]:
        count = len(tensors) // 3
        before, after, earlier = (tensors[start : start + count] for start in (0, count, 2 * count))
        timing = Timing(*times.view(2, 1, 1, 1, 1))
        with torch.autocast("cuda", cache_enabled=False):
            synthesis = self._network.decode(before[1:], after[1:], earlier[1:], timing)[-1]
        planes = self._planes(before[0]), self._planes(after[0])
        made = render(synthesis, *planes, self.geometry, self._network.config.cubic)
        samples = to_levels(torch.cat([plane.flatten() for plane in made]), self._peak)
        return [samples.to(self.dtype), *(field for field in synthesis if field is not None)]


class CudaEngine:
    def __init__(self, path: Path, device: str) -> None:
        self._device = torch.device(device)
        network = load_network(path).to(self._device).requires_grad_(False)
        network.channels_last()
        for layer in network.modules():
            # Saves autocast from converting every kernel at every frame. Norms stay exact.
            if not isinstance(layer, torch.nn.LayerNorm | torch.nn.BatchNorm3d):
                for parameter in layer.parameters(recurse=False):
                    parameter.data = parameter.data.half()
        self._pipeline = lru_cache(_FORMATS_KEPT)(lambda format: _Pipeline(network, format))

    def encode(self, picture: Picture) -> _Frame:
        format = _Format(picture.y.shape, picture.u.shape, picture.depth)
        with torch.cuda.device(self._device):
            pipeline = self._pipeline(format)
            staging = pipeline.staging()
            for target, plane in zip(pipeline.view(staging).planes, picture.planes, strict=True):
                np.copyto(target, plane)
            samples = staging.to(self._device, non_blocking=True)
            return _Frame(format, [samples, *(part.clone() for part in pipeline.encode([samples]))])

    def fields(self, request: Request) -> Fields:
        pipeline, outputs = self._decode(request)
        return to_fields(Synthesis(*outputs[1:]), pipeline.geometry)

    def render(self, request: Request) -> Picture:
        pipeline, outputs = self._decode(request)
        return pipeline.view(pipeline.staging().copy_(outputs[0]))

    def _decode(self, request: Request) -> tuple[_Pipeline, Sequence[Tensor]]:
        with torch.cuda.device(self._device):
            pipeline = self._pipeline(request.before.format)
            times = torch.tensor(request[3:], dtype=torch.float32).pin_memory()
            frames = [tensor for frame in request[:3] for tensor in frame.tensors]
            return pipeline, pipeline.decode([times, *frames])
