"""Output files appear whole or not at all, and replace nothing unless asked."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confvfi.errors import ConfvfiError, is_out_of_memory


@contextmanager
def whole_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A scratch file beside `path`, which takes its place if the block ends well."""
    scratch = path.absolute().with_name(f".confvfi-{secrets.token_hex(4)}.part")
    try:
        _check_free(path, overwrite)
        scratch.touch(exist_ok=False)
        try:
            yield scratch
            _check_free(path, overwrite)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        if is_out_of_memory(error):
            raise
        raise ConfvfiError(f"cannot write {path}: {error.strerror or error}") from error


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise ConfvfiError(f"cannot write {path}: it exists and is not a file")
    if path.exists() and not overwrite:
        raise ConfvfiError(f"{path} exists; pass --overwrite to replace it")
