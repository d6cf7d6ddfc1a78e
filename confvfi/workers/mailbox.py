"""Shared memory that carries pictures to and from a worker."""

import importlib
import math
import mmap
import os
import secrets
import sys
from typing import NamedTuple

import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.media.picture import Picture, Plane

CAPACITY = 3840 * 2160 * 3 // 2


class Layout(NamedTuple):
    """The format of a picture. Plane shapes are (rows, columns)."""

    luma: tuple[int, ...]
    chroma: tuple[int, ...]
    depth: int = 8

    @classmethod
    def of(cls, picture: Picture) -> "Layout":
        return cls(picture.y.shape, picture.u.shape, picture.depth)

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        return self.luma, self.chroma, self.chroma

    @property
    def dtype(self) -> np.dtype[np.uint8 | np.uint16]:
        return np.dtype(np.uint8 if self.depth == 8 else np.uint16)

    @property
    def room(self) -> int:
        """Its bytes, in whole cache lines."""
        return -(-sum(map(math.prod, self.shapes)) * self.dtype.itemsize // 64) * 64

    @property
    def fits(self) -> bool:
        return self.room <= CAPACITY


def nameless_memory() -> int:
    """An empty shared memory, which the kernel frees however its processes end."""
    # SharedMemory wraps these same calls, but it cannot attach to nameless memory.
    posix, name = importlib.import_module("_posixshmem"), f"/confvfi-{secrets.token_hex(8)}"
    descriptor: int = posix.shm_open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
    posix.shm_unlink(name)
    return descriptor


class Mailbox:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._memory = mmap.mmap(descriptor, CAPACITY)

    @classmethod
    def create(cls) -> "Mailbox":
        descriptor = None
        try:
            descriptor = nameless_memory()
            os.ftruncate(descriptor, CAPACITY)
            if sys.platform == "linux":  # a full /dev/shm would otherwise be a SIGBUS mid-call
                os.posix_fallocate(descriptor, 0, CAPACITY)
            return cls(descriptor)
        except OSError as error:
            if descriptor is not None:
                os.close(descriptor)
            raise ConfvfiError(
                f"each worker needs {CAPACITY / 1e6:.1f} MB of shared memory ({error.strerror}): "
                "enlarge /dev/shm (Docker: --shm-size=256m) or use fewer workers"
            ) from error

    def put(self, picture: Picture, offset: int) -> None:
        planes = self._planes(Layout.of(picture), offset)
        for shared, plane in zip(planes, picture.planes, strict=True):
            shared[...] = plane

    def take(self, layout: Layout, offset: int) -> Picture:
        y, u, v = (plane.copy() for plane in self._planes(layout, offset))
        return Picture(y, u, v, layout.depth)

    def close(self) -> None:
        self._memory.close()
        os.close(self.descriptor)

    def _planes(self, layout: Layout, offset: int) -> list[Plane]:
        planes: list[Plane] = []
        for shape in layout.shapes:
            planes.append(np.ndarray(shape, layout.dtype, self._memory, offset))
            offset += planes[-1].nbytes
        return planes
