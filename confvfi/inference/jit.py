"""The compiler settings of every CPU kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiled at first use and cached on disk. It releases the GIL and checks no bounds."""
    # Not the whole of fastmath: a NaN must still be caught before it becomes an address.
    freedoms = {"contract", "reassoc", "nsz", "arcp"}
    compile_ = numba.njit(cache=True, nogil=True, fastmath=freedoms, error_model="numpy")
    return cast(_Function, compile_(function))
