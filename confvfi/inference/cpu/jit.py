"""The compiler settings of every CPU kernel. Kernels may call `models.formulas`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from confvfi.inference.cpu.caches import cache_folder
from confvfi.inference.cpu.lanes import FREEDOMS
from confvfi.models import formulas

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CONFIG: Any = numba.config
_KERNELS = str(cache_folder() / "kernels")
# Kernels allocate nothing, so they can do without counting references to arrays.
_SETTINGS: dict[str, Any] = {"fastmath": set(FREEDOMS), "error_model": "numpy", "_nrt": False}


def kernel(function: _Function) -> _Function:
    """Compiled at first use and cached on disk. It releases the GIL and checks no bounds."""
    # Numba reads this setting as it decorates. It is put back for the rest of the program.
    usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, _KERNELS
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, **_SETTINGS)(function))
    finally:
        _CONFIG.CACHE_DIR = usual


def helper(function: _Function) -> _Function:
    """A part of the kernels that call it."""
    return register_jitable(forceinline=True, **_SETTINGS)(function)


for _formula in vars(formulas).values():
    if inspect.isfunction(_formula):
        helper(_formula)
