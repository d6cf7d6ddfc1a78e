"""Where compiled kernels and traced layers are kept between starts."""

import hashlib
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from confvfi import models
from confvfi.errors import ConfvfiError

_INFERENCE = Path(__file__).parents[1]
_SOURCES = [
    *Path(models.__file__).parent.glob("*.py"),
    *_INFERENCE.glob("cpu/*.py"),
    _INFERENCE / "phases.py",
]


def cache_folder() -> Path:
    """Named after the sources, since Numba notices a change only in a kernel's own file."""
    folder = user_cache_path("confvfi") / _sources_digest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder


@cache
def _sources_digest() -> str:
    return digest(*map(Path.read_bytes, sorted(_SOURCES)))


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def unwritable(folder: Path, error: OSError) -> ConfvfiError:
    return ConfvfiError(
        f"cannot write to {folder} ({error.strerror}): set XDG_CACHE_HOME to a writable folder"
    )
