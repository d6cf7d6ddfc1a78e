"""The checkpoint file: safetensors with one JSON record in its header. Free of torch."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from confvfi.errors import ConfvfiError
from confvfi.models.config import Config, config_from_json, config_to_json

FORMAT_VERSION = 2
MODEL_FILE, STATE_FILE = "model.safetensors", "state.safetensors"  # in a run's folder
_HEADER_KEY = "confvfi"


@dataclass(frozen=True)
class Quality:
    """Scores of luma on `dataset`, and the time of one 640x360 frame on one CPU thread."""

    dataset: str
    psnr: float
    gain_over_blend: float
    cpu_ms: float | None = None
    detail: float | None = None
    lpips: float | None = None


@dataclass(frozen=True)
class ModelInfo:
    name: str
    config: Config
    quality: Quality | None = None
    training: Mapping[str, Any] = field(default_factory=dict)
    licence: str | None = None

    @property
    def recipe(self) -> str:
        """The recipe that fine-tunes it. In format 1, that is also the model's name."""
        return str(self.training.get("recipe", self.name))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ConfvfiError(f"{path} is not a confvfi checkpoint ({cause})") from error


def read_info(path: Path) -> ModelInfo:
    with _reading(path), safe_open(path, "numpy") as file:
        header = file.metadata() or {}
        if _HEADER_KEY not in header:
            kind = f"a training state: use its run's {MODEL_FILE}" if "plan" in header else ""
            raise ConfvfiError(f"{path} is not a confvfi checkpoint{kind and ', but '}{kind}")
        record = json.loads(header[_HEADER_KEY])
        if record["format"] > FORMAT_VERSION:
            raise ConfvfiError(
                f"{path} has checkpoint format {record['format']}, and this release reads up to "
                f"{FORMAT_VERSION}: upgrade confvfi"
            )
        quality = Quality(**record["quality"]) if record["quality"] else None
        config = config_from_json(record["config"])
        return ModelInfo(record["name"], config, quality, record["training"], record.get("licence"))


def read_weights(path: Path) -> dict[str, NDArray[Any]]:
    with _reading(path):
        return load_file(path)


def write_checkpoint(path: Path, info: ModelInfo, weights: dict[str, NDArray[Any]]) -> None:
    record = {**asdict(info), "format": FORMAT_VERSION, "config": config_to_json(info.config)}
    replace_file(path, save(weights, {_HEADER_KEY: json.dumps(record)}))


def record_quality(path: Path, quality: Quality) -> None:
    write_checkpoint(path, replace(read_info(path), quality=quality), read_weights(path))


def replace_file(path: Path, content: bytes) -> None:
    """A kill at any moment leaves the old file or the new one, whole."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
