"""A real-time gap filler for video calls."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from confvfi.errors import ConfvfiError

if TYPE_CHECKING:
    from confvfi.api import Model, load_model

__all__ = ["ConfvfiError", "Model", "load_model"]

_HOMES = {"Model": "confvfi.api", "load_model": "confvfi.api"}


def __getattr__(name: str) -> Any:
    """Each name is imported at first use, so that `import confvfi` costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'confvfi' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
