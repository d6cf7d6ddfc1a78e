"""The errors of a model, told apart from those that its process cannot survive."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from confvfi.errors import ConfvfiError

_FATAL = ("out of memory", "allocate memory", "CUDA error")


@contextmanager
def model_errors() -> Iterator[None]:
    """Any error becomes a ConfvfiError of one line, or ends the process, which is replaced."""
    try:
        yield
    except ConfvfiError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError) or any(sign in str(error) for sign in _FATAL):
            traceback.print_exc()
            os._exit(1)  # the device or the heap cannot be trusted
        raise ConfvfiError(f"{type(error).__name__}: {error}".splitlines()[0]) from error
