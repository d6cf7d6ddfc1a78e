"""The compiler settings of every CPU kernel. Kernels may call `models.formulas`."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.serialize import dumps
from numba.extending import register_jitable

from confvfi.inference import fields
from confvfi.inference.cpu.caches import cache_folder, digest, read_entry, write_entry
from confvfi.inference.cpu.lanes import FREEDOMS
from confvfi.models import formulas

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CONFIG: Any = numba.config
_KERNELS = str(cache_folder() / "kernels")
# Kernels allocate nothing, so they can do without counting references to arrays.
_SETTINGS: dict[str, Any] = {"fastmath": set(FREEDOMS), "error_model": "numpy", "_nrt": False}


class _KernelStore:
    """Replaces Numba's index and data files, which it loads unchecked: damage aborts a process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load(self, key: object) -> Any:
        return read_entry(self._name(key))

    def save(self, key: object, compiled: object) -> None:
        write_entry(self._name(key), dumps(compiled))

    def _name(self, key: object) -> str:
        """`key` holds the argument types, the CPU, and hashes of the bytecode and closure."""
        source = Path(inspect.getfile(self._function)).read_bytes()
        setting = repr((key, numba.__version__, sys.version)).encode()
        return f"{self._function.__name__}-{digest(source, setting)}.kernel"


def kernel(function: _Function) -> _Function:
    """Compiled at first use and cached on disk. It releases the GIL and checks no bounds."""
    # Numba reads this setting as it decorates. It is put back for the rest of the program.
    usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, _KERNELS
    try:
        compiled: Any = numba.njit(cache=True, nogil=True, **_SETTINGS)(function)
    finally:
        _CONFIG.CACHE_DIR = usual
    cache = compiled._cache
    cache._cache_file = _KernelStore(function)
    # Numba would first import its whole compiler, which loading a kernel never uses.
    cache.load_overload = cache._load_overload
    return cast(_Function, compiled)


def helper(function: _Function) -> _Function:
    """A part of the kernels that call it."""
    return register_jitable(forceinline=True, **_SETTINGS)(function)


for _shared in (*vars(formulas).values(), fields.map_indices, fields.indices_of):
    if inspect.isfunction(_shared):
        helper(_shared)
