"""A PMCRNet's layers under OpenVINO. They are traced once; later starts do not load torch."""

import pickle
import sys
import tempfile
import threading
from functools import lru_cache
from pathlib import Path

from confvfi.inference.cpu.caches import cache_folder, digest, read_entry, unwritable, write_entry
from confvfi.inference.cpu.sampling import allocate
from confvfi.inference.cpu.vino import openvino
from confvfi.inference.fields import Floats

_SIZES_KEPT = 16

Shape = tuple[int, ...]
Graph = tuple[bytes, bytes]  # OpenVINO's XML, and its weights


class Layers:
    """One traced module. Arrays go in and come out without a batch axis."""

    def __init__(self, core: openvino.Core, graph: openvino.Model, threads: int) -> None:
        self._core, self._graph, self._threads = core, graph, threads
        self._settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._compiled = lru_cache(_SIZES_KEPT)(self._compile)
        self._request_for = lru_cache(_SIZES_KEPT)(self._request)

    def fork(self) -> "Layers":
        return Layers(self._core, self._graph, self._threads)

    def __call__(self, *inputs: Floats) -> list[Floats]:
        request, shapes = self._request_for(threading.get_ident(), *(each.shape for each in inputs))
        outputs = [allocate(*shape) for shape in shapes]
        for attach, arrays in (
            (request.set_input_tensor, inputs),
            (request.set_output_tensor, outputs),
        ):
            for index, array in enumerate(arrays):
                attach(index, openvino.Tensor(array[None], shared_memory=True))
        request.infer(share_outputs=True)
        return outputs

    def _request(self, thread: int, *shapes: Shape) -> tuple[openvino.InferRequest, list[Shape]]:
        """Each thread has its own."""
        compiled = self._compiled(*shapes)
        return compiled.create_infer_request(), [tuple(port.shape)[1:] for port in compiled.outputs]

    def _compile(self, *shapes: Shape) -> openvino.CompiledModel:
        # Fixed shapes let OpenVINO fuse layers and drop transposes, which halves the time.
        graph = self._graph.clone()
        graph.reshape({index: [1, *shape] for index, shape in enumerate(shapes)})
        return self._core.compile_model(graph, "CPU", self._settings)


def load_layers(checkpoint: Path, threads: int | None) -> list[Layers]:
    """The encoder, then the decoders from the coarsest."""
    core = openvino.Core()
    # More threads buy little at these sizes, and burn CPU time waiting for each other.
    return [Layers(core, core.read_model(*graph), threads or 1) for graph in _traced(checkpoint)]


def _traced(checkpoint: Path) -> list[Graph]:
    name = f"{digest(checkpoint.read_bytes(), openvino.__version__.encode())}.layers"
    graphs: list[Graph] | None = read_entry(name)
    if graphs is None:
        if sys.stderr.isatty():
            print("confvfi: compiling the model for this machine, once", file=sys.stderr)
        from confvfi.inference.cpu.export import export

        try:
            with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
                export(checkpoint, Path(scratch))
                paths = sorted(Path(scratch).glob("*.xml"))
                graphs = [(xml.read_bytes(), xml.with_suffix(".bin").read_bytes()) for xml in paths]
        except OSError as error:
            raise unwritable(cache_folder(), error) from error
        write_entry(name, pickle.dumps(graphs))
    return graphs
