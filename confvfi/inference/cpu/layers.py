"""A PMCRNet's layers under OpenVINO. They are traced once; later starts do not load torch."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from confvfi import models
from confvfi.errors import ConfvfiError
from confvfi.inference.cpu.vino import openvino
from confvfi.inference.engine import Floats


class Layers:
    """One traced module. Arrays go in and come out without a batch axis."""

    def __init__(self, compiled: openvino.CompiledModel) -> None:
        self._request = compiled.create_infer_request()

    def __call__(self, *inputs: Floats) -> list[Floats]:
        """The results are overwritten by the next call."""
        for index, array in enumerate(inputs):
            self._request.set_input_tensor(index, openvino.Tensor(array[None], shared_memory=True))
        self._request.infer(share_outputs=True)
        return [tensor.data[0] for tensor in self._request.output_tensors]


def load_layers(checkpoint: Path, threads: int | None) -> list[Layers]:
    """The encoder, then the decoders from the coarsest."""
    # More threads buy little at these sizes, and burn CPU time waiting for each other.
    settings = {"INFERENCE_NUM_THREADS": threads or 1, "ENABLE_CPU_PINNING": False}
    core = openvino.Core()
    graphs = sorted(_traced(checkpoint).glob("*.xml"))
    return [Layers(core.compile_model(graph, "CPU", settings)) for graph in graphs]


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
