"""Any model on a GPU: half precision, whole-number transfers, and CUDA graphs for each format.

One frame's kernels are too small to fill a GPU, so frames run side by side in lanes.
"""

import gc
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from functools import cache, lru_cache
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from confvfi.inference.cuda.pipeline import GpuPipeline
from confvfi.inference.engine import EngineRequest
from confvfi.inference.fields import Fields
from confvfi.inference.tensors import to_fields
from confvfi.media.picture import Format, Picture
from confvfi.models.build import load_network

log = logging.getLogger(__name__)

_FORMATS_KEPT = 16
_LANES = 4
_recording = threading.Lock()


class _CudaFrame(NamedTuple):
    format: Format
    encoded: Tensor
    ready: torch.cuda.Event


class _StreamLane:
    """A CUDA stream. Its graphs run one after another, so they share their working memory."""

    def __init__(self, device: torch.device, number: int) -> None:
        self.stream, self.recording = _streams(device, number)
        self.memory = torch.cuda.graph_pool_handle()


@cache
def _streams(device: torch.device, lane: int) -> tuple[torch.cuda.Stream, torch.cuda.Stream]:
    """Shared by all models: torch hands out only 32, and a capture must have its own."""
    return torch.cuda.Stream(device), torch.cuda.Stream(device)


class _Graph:
    """A CUDA graph of `function`. Its results stay valid until the lane's next graph runs."""

    def __init__(self, lane: _StreamLane, function: Callable[..., Any], *examples: Tensor) -> None:
        self._graph = torch.cuda.CUDAGraph()
        torch.cuda.current_stream().synchronize()
        with torch.cuda.stream(lane.recording):
            self._inputs = [example.clone() for example in examples]
            function(*self._inputs)  # kernels may not be chosen or compiled during a capture
            lane.recording.synchronize()
            # Not `torch.cuda.graph`, which waits for every lane and empties the allocator.
            with ExitStack() as capture:
                if gc.isenabled():  # freeing a dropped model's graphs would spoil the capture
                    gc.disable()
                    capture.callback(gc.enable)
                self._graph.capture_begin(lane.memory, "thread_local")
                capture.callback(self._graph.capture_end)
                self._outputs = function(*self._inputs)

    def __call__(self, inputs: Sequence[Tensor]) -> Any:
        for target, source in zip(self._inputs, inputs, strict=True):
            target.copy_(source, non_blocking=True)
        self._graph.replay()
        return self._outputs


class _Graphs:
    """The graphs of one format, in every lane."""

    def __init__(self, pipeline: GpuPipeline, lanes: list[_StreamLane]) -> None:
        samples = torch.zeros(pipeline.samples, device="cuda").to(pipeline.dtype)
        times, frame = torch.zeros(2, device="cuda"), pipeline.encode(samples)
        self.pipeline = pipeline
        self.encode = {lane: _Graph(lane, pipeline.encode, samples) for lane in lanes}
        self.decode = {lane: _Graph(lane, pipeline.decode, times, *[frame] * 3) for lane in lanes}

    def staging(self) -> Tensor:
        return torch.empty(self.pipeline.samples, dtype=self.pipeline.dtype, pin_memory=True)


class CudaEngine:
    def __init__(self, path: Path, device: str) -> None:
        self._device = torch.device(device)
        network = load_network(path).to(self._device).requires_grad_(False)
        with torch.cuda.device(self._device):
            self._lanes = [_StreamLane(self._device, number) for number in range(_LANES)]
            if fused := _triton_works():
                from confvfi.inference.cuda.fused import fuse

                network = fuse(network)
        network.channels_last()
        for layer in network.modules():
            # Saves autocast from converting every kernel at every frame. Norms stay exact.
            if not isinstance(layer, torch.nn.LayerNorm | torch.nn.BatchNorm3d):
                for parameter in layer.parameters(recurse=False):
                    parameter.data = parameter.data.half()
        self._network, self._fused = network, fused
        self._turns, self._launching = cycle(self._lanes), threading.Lock()
        self._graphs = lru_cache(_FORMATS_KEPT)(self._record)

    def fork(self) -> Self:
        fork = copy(self)
        fork._graphs = lru_cache(_FORMATS_KEPT)(fork._record)
        return fork

    def encode(self, picture: Picture) -> _CudaFrame:
        format = picture.format
        graphs = self._graphs(format)
        staging = graphs.staging()
        for target, plane in zip(graphs.pipeline.view(staging).planes, picture.planes, strict=True):
            np.copyto(target, plane)
        with self._next_lane() as lane:
            encoded = graphs.encode[lane]([staging]).clone()
            return _CudaFrame(format, encoded, lane.stream.record_event())

    def fields(self, request: EngineRequest) -> Fields:
        graphs = self._graphs(request.before.format)
        with self._next_lane() as lane:
            return to_fields(_decode(graphs, lane, request)[1], graphs.pipeline.geometry)

    def begin(self, request: EngineRequest) -> Callable[[], Picture]:
        graphs = self._graphs(request.before.format)
        with self._next_lane() as lane:
            made = graphs.staging().copy_(_decode(graphs, lane, request)[0], non_blocking=True)
            done = lane.stream.record_event()

        def finish() -> Picture:
            done.synchronize()
            return graphs.pipeline.view(made)

        return finish

    def _record(self, format: Format) -> _Graphs:
        with _recording, torch.cuda.device(self._device):
            return _Graphs(GpuPipeline(self._network, format, self._fused), self._lanes)

    @contextmanager
    def _next_lane(self) -> Iterator[_StreamLane]:
        with self._launching:
            lane = next(self._turns)
            with torch.cuda.stream(lane.stream):
                yield lane


def _decode(graphs: _Graphs, lane: _StreamLane, request: EngineRequest) -> Any:
    for frame in request[:3]:
        lane.stream.wait_event(frame.ready)
        frame.encoded.record_stream(lane.stream)
    times = torch.tensor(request[3:], dtype=torch.float32, pin_memory=True)
    return graphs.decode[lane]([times, *(frame.encoded for frame in request[:3])])


def _triton_works() -> bool:
    """It comes with PyTorch's CUDA builds, but needs a C compiler and Python's headers."""
    try:
        import triton

        triton.runtime.driver.active.get_current_target()
    except Exception as error:
        log.warning("The GPU will be several times slower, because Triton cannot run: %s", error)
        return False
    return True
