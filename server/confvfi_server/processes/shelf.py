"""Shared memory for the pictures that pass between a media process and the front."""

import ctypes
import mmap
import os
import sys
from typing import NamedTuple

from confvfi.media.picture import Picture
from confvfi.workers.mailbox import Layout, Mailbox, nameless_memory

CAPACITY = 2**30  # of addresses: only the pages that have been used take memory


class Place(NamedTuple):
    layout: Layout
    offset: int


def shared_memory() -> int:
    """A descriptor with no name, so the kernel frees it. On Linux it is no part of /dev/shm."""
    if sys.platform == "linux":
        # Pythons that were built for an old libc, such as conda's, have no os.memfd_create.
        descriptor: int = ctypes.CDLL(None).memfd_create(b"confvfi", 1)  # MFD_CLOEXEC
    else:
        descriptor = nameless_memory()
    os.ftruncate(descriptor, CAPACITY)
    return descriptor


class Shelf(Mailbox):
    """A large mailbox, in which the media process reserves places."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, CAPACITY)
        self._ends: dict[int, int] = {}  # of the reserved places, by offset

    def reserve(self, layout: Layout) -> Place:
        """The lowest place that fits, so that few pages are ever used. MemoryError if none does."""
        size, offset = layout.room, 0
        for start in sorted(self._ends):
            if start - offset >= size:
                break
            offset = self._ends[start]
        if offset + size > len(self._memory):
            raise MemoryError
        self._ends[offset] = offset + size
        return Place(layout, offset)

    def free(self, place: Place) -> None:
        del self._ends[place.offset]

    def view(self, place: Place) -> Picture:
        y, u, v = self._planes(*place)
        return Picture(y, u, v, place.layout.depth)
