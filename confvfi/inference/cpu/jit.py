"""The compiler settings of every CPU kernel. Kernels may call `models.formulas`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from confvfi.models import formulas

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Not the whole of fastmath: a NaN must still be caught before it becomes an address.
_FREEDOMS = {"contract", "reassoc", "nsz", "arcp"}


def kernel(function: _Function) -> _Function:
    """Compiled at first use and cached on disk. It releases the GIL and checks no bounds."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_FREEDOMS, error_model="numpy")
    return cast(_Function, compile_(function))


for _formula in vars(formulas).values():
    if inspect.isfunction(_formula):
        register_jitable(fastmath=_FREEDOMS, error_model="numpy")(_formula)
