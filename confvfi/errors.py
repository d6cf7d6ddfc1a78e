"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager

# torch, OpenCV, OpenVINO and the system each have their own words, and no common exception.
_MEMORY_SIGNS = (
    "out of memory",
    "allocate memory",
    "Failed to allocate",
    "bad_alloc",
    "failed to map segment",
    "can't start new thread",
)


class ConfvfiError(Exception):
    """Bad input or set-up. The message is a single line that names the cause."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also if that is behind the error, as when a library cannot be loaded."""
    return error is not None and (
        isinstance(error, MemoryError)
        or any(sign in str(error) for sign in _MEMORY_SIGNS)
        or is_out_of_memory(error.__context__)
    )


@contextmanager
def reporting_memory_errors() -> Iterator[None]:
    """Turns any library's failed allocation into a `ConfvfiError`. Also a decorator."""
    try:
        yield
    except ConfvfiError:
        raise
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise ConfvfiError("out of memory: free some, or use smaller pictures") from error
