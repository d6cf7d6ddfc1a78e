"""A shared-memory arena, which carries pictures between one process and one worker."""

import ctypes
import importlib
import itertools
import mmap
import os
import secrets
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NewType

import numpy as np

from confvfi.media.picture import Format, Picture, Plane

CAPACITY = 2**32  # of addresses: only the pages in use take memory
_HEADER = 64  # a cache line, whose first byte is the buffer's mark
_DISCARD = mmap.MADV_REMOVE if sys.platform == "linux" else mmap.MADV_FREE

# A handle on the memory for one picture: a serial number times CAPACITY, plus its offset.
Buffer = NewType("Buffer", int)


@contextmanager
def shared_memory() -> Iterator[int]:
    """A descriptor with no name, so that the kernel frees it however its processes end."""
    if sys.platform == "linux":
        # Not in /dev/shm, which containers keep small. conda's Python has no os.memfd_create.
        descriptor: int = ctypes.CDLL(None).memfd_create(b"confvfi", 1)  # MFD_CLOEXEC
    else:
        posix, name = importlib.import_module("_posixshmem"), f"/confvfi-{secrets.token_hex(8)}"
        descriptor = posix.shm_open(name, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
        posix.shm_unlink(name)
    try:
        os.ftruncate(descriptor, CAPACITY)
        yield descriptor
    finally:
        os.close(descriptor)


class Arena:
    """Either side's mapping. It lasts as long as any picture that views it."""

    def __init__(self, descriptor: int) -> None:
        self._memory = mmap.mmap(descriptor, CAPACITY)

    def view(self, buffer: Buffer, format: Format) -> Picture:
        planes: list[Plane] = []
        offset, dtype = buffer % CAPACITY + _HEADER, format.dtype
        for shape in format.shapes:
            planes.append(np.ndarray(shape, dtype, self._memory, offset))
            offset += planes[-1].nbytes
        return Picture(planes[0], planes[1], planes[2], format.depth)

    def write(self, buffer: Buffer, picture: Picture) -> None:
        shared = self.view(buffer, picture.format)
        for target, plane in zip(shared.planes, picture.planes, strict=True):
            target[...] = plane

    def read(self, buffer: Buffer, format: Format) -> Picture:
        y, u, v = (plane.copy() for plane in self.view(buffer, format).planes)
        return Picture(y, u, v, format.depth)

    def mark(self, buffer: Buffer) -> None:
        """A signal to the other side that costs no message."""
        self._memory[buffer % CAPACITY] = 1

    def is_marked(self, buffer: Buffer) -> bool:
        return bool(self._memory[buffer % CAPACITY])


class Allocator(Arena):
    """The client's side, which hands out buffers and counts the references to each."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self._end = 0
        self._serials = itertools.count()
        self._references: Counter[Buffer] = Counter()
        self._free: defaultdict[int, list[int]] = defaultdict(list)  # offsets, by size
        self._sizes: dict[int, int] = {}  # by offset
        self._resident: set[int] = set()  # the free buffers that still hold pages

    def allocate(self, format: Format) -> Buffer:
        """With one reference. MemoryError if the arena is full."""
        size = max(1 << (_HEADER + format.nbytes - 1).bit_length(), mmap.PAGESIZE)
        if self._free[size]:
            offset = self._free[size].pop()
            self._resident.discard(offset)
        elif self._end + size <= len(self._memory):
            offset, self._end = self._end, self._end + size
        else:
            raise MemoryError
        self._memory[offset] = 0
        self._sizes[offset] = size
        return self.retain(Buffer(next(self._serials) * CAPACITY + offset))

    def retain(self, buffer: Buffer) -> Buffer:
        self._references[buffer] += 1
        return buffer

    def release(self, buffer: Buffer) -> None:
        self._references[buffer] -= 1
        if not self._references[buffer]:
            del self._references[buffer]
            offset = buffer % CAPACITY
            self._free[self._sizes[offset]].append(offset)
            self._resident.add(offset)

    def close(self) -> None:
        """Safe on this side, which keeps no views."""
        self._memory.close()

    def trim(self) -> None:
        """Gives the pages of the free buffers back to the kernel."""
        while self._resident:
            offset = self._resident.pop()
            self._memory.madvise(_DISCARD, offset, self._sizes[offset])
