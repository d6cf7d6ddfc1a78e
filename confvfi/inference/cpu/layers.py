"""A PMCRNet's layers under OpenVINO. They are traced once; later starts do not load torch."""

import hashlib
import tempfile
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from platformdirs import user_cache_path

from confvfi import models
from confvfi.errors import ConfvfiError
from confvfi.inference.cpu.vino import openvino
from confvfi.inference.engine import Floats

_SIZES_KEPT = 16


class Layers:
    """One traced module. Arrays go in and come out without a batch axis."""

    def __init__(self, core: openvino.Core, path: Path, threads: int) -> None:
        self._core, self._graph = core, core.read_model(path)
        self._settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        self._compiled = lru_cache(_SIZES_KEPT)(self._compile)
        self._request_for = lru_cache(_SIZES_KEPT)(
            lambda thread, *shapes: self._compiled(*shapes).create_infer_request()
        )

    def __call__(self, *inputs: Floats) -> list[Floats]:
        """The results are overwritten by this thread's next call."""
        request = self._request_for(threading.get_ident(), *(array.shape for array in inputs))
        for index, array in enumerate(inputs):
            request.set_input_tensor(index, openvino.Tensor(array[None], shared_memory=True))
        request.infer(share_outputs=True)
        return [tensor.data[0] for tensor in request.output_tensors]

    def _compile(self, *shapes: tuple[int, ...]) -> openvino.CompiledModel:
        # Fixed shapes let OpenVINO fuse layers and drop transposes, which halves the time.
        graph = self._graph.clone()
        graph.reshape({index: [1, *shape] for index, shape in enumerate(shapes)})
        return self._core.compile_model(graph, "CPU", self._settings)


def load_layers(checkpoint: Path, threads: int | None) -> list[Layers]:
    """The encoder, then the decoders from the coarsest."""
    core = openvino.Core()
    # More threads buy little at these sizes, and burn CPU time waiting for each other.
    return [Layers(core, path, threads or 1) for path in sorted(_traced(checkpoint).glob("*.xml"))]


def _traced(checkpoint: Path) -> Path:
    sources = [checkpoint, Path(__file__).with_name("export.py")]
    sources += sorted(Path(models.__file__).parent.glob("*.py"))
    key = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + openvino.__version__.encode())
    folder = user_cache_path("confvfi") / key.hexdigest()[:16]
    if not folder.exists():
        from confvfi.inference.cpu.export import export

        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
                export(checkpoint, Path(partial))
                with suppress(OSError):  # another worker was quicker
                    Path(partial).rename(folder)
        except OSError as error:
            raise ConfvfiError(
                f"cannot write to {folder.parent} ({error.strerror}): "
                "set XDG_CACHE_HOME to a writable folder"
            ) from error
    return folder
