"""Shared memory for the pictures that pass between a media process and the front."""

import importlib
import math
import mmap
import os
import secrets
import sys
from typing import NamedTuple

import numpy as np

from confvfi.media.picture import Picture
from confvfi.workers.mailbox import Layout

CAPACITY = 2**30  # of addresses: only the pages that have been used take memory


class Place(NamedTuple):
    offset: int
    layout: Layout


class Shelf:
    """Only the media process reserves places. The memory has no name, so it cannot be left over."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, 0)
        self._ends: dict[int, int] = {}  # of the reserved places, by offset

    @staticmethod
    def create() -> int:
        """The descriptor of a new one. On Linux it is no part of /dev/shm, which may be small."""
        if sys.platform == "linux":
            descriptor = os.memfd_create("confvfi-shelf")
        else:
            posix, name = importlib.import_module("_posixshmem"), f"/{secrets.token_hex(12)}"
            descriptor = posix.shm_open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
            posix.shm_unlink(name)
        os.ftruncate(descriptor, CAPACITY)
        return int(descriptor)

    def reserve(self, layout: Layout) -> Place:
        """The lowest place that fits, so that few pages are ever used. MemoryError if none does."""
        size, offset = sum(map(math.prod, layout.shapes)) * layout.dtype.itemsize, 0
        size += -size % mmap.PAGESIZE
        for start in sorted(self._ends):
            if start - offset >= size:
                break
            offset = self._ends[start]
        if offset + size > len(self._memory):
            raise MemoryError
        self._ends[offset] = offset + size
        return Place(offset, layout)

    def free(self, place: Place) -> None:
        del self._ends[place.offset]

    def view(self, place: Place) -> Picture:
        (offset, layout), planes = place, []
        for shape in layout.shapes:
            planes.append(np.ndarray(shape, layout.dtype, self._memory, offset))
            offset += planes[-1].nbytes
        return Picture(planes[0], planes[1], planes[2], layout.depth)

    def put(self, place: Place, picture: Picture) -> None:
        for shared, plane in zip(self.view(place).planes, picture.planes, strict=True):
            shared[...] = plane

    def copy(self, place: Place) -> Picture:
        y, u, v = (plane.copy() for plane in self.view(place).planes)
        return Picture(y, u, v, place.layout.depth)
