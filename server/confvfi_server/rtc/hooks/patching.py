"""The two ways in which a hook takes hold of one of aiortc's objects."""

from collections.abc import Callable
from typing import Any


def override(target: object, name: str, value: object) -> None:
    getattr(target, name)  # fails loudly if aiortc has renamed it
    setattr(target, name, value)


def overhear(target: object, method: str, listener: Callable[[Any], None]) -> None:
    """Show `listener` the argument of each call, before the method gets it."""
    handle = getattr(target, method)

    def heard(subject: Any, **details: Any) -> Any:
        listener(subject)
        return handle(subject, **details)

    setattr(target, method, heard)
