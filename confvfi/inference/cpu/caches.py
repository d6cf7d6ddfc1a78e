"""Where compiled kernels and traced layers are kept between starts.

Each entry is one file with a checksum. A damaged one counts as missing, and so is built again.
"""

import hashlib
import pickle
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from confvfi import models
from confvfi.errors import ConfvfiError

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_INFERENCE = Path(__file__).parents[1]
_SOURCES = [
    *Path(models.__file__).parent.glob("*.py"),
    *_INFERENCE.glob("cpu/*.py"),
    *(_INFERENCE / name for name in ("engine.py", "fields.py", "phases.py")),
]


def cache_folder() -> Path:
    """Named after the sources, since Numba notices a change only in a kernel's own file."""
    folder = user_cache_path("confvfi") / _sources_digest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder


def read_entry(name: str) -> Any:
    """The value that was stored, or None."""
    try:
        content = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return pickle.loads(pickled) if hashlib.sha256(pickled).digest() == checksum else None


def write_entry(name: str, pickled: bytes) -> None:
    """Several processes may write the same entry at once."""
    folder = cache_folder()
    partial = folder / f"{secrets.token_hex(8)}.partial"
    try:
        partial.write_bytes(hashlib.sha256(pickled).digest() + pickled)
        partial.replace(folder / name)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise unwritable(folder, error) from error


@cache
def _sources_digest() -> str:
    return digest(*map(Path.read_bytes, sorted(_SOURCES)))


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def unwritable(folder: Path, error: OSError) -> ConfvfiError:
    return ConfvfiError(
        f"cannot write to {folder} ({error.strerror}): set XDG_CACHE_HOME to a writable folder"
    )
