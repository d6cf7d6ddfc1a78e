"""Writes uncompressed video straight to the disk.

A minute of 720p is 2.5 GB. Passing that through the page cache takes more CPU time than decoding
it did, and pushes everything else out of the cache.
"""

import fcntl
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from confvfi.media.picture import Picture, Plane

_FRAME_MARK = np.frombuffer(b"FRAME\n", np.uint8)
_BLOCK = 1 << 16  # a multiple of what any file system asks of a direct write
_MIN_WRITE = 1 << 20


class Y4mWriter:
    def __init__(self, file: FileIO, header: bytes, like: Picture) -> None:
        self._file = file
        room = _MIN_WRITE + _FRAME_MARK.size + sum(plane.nbytes for plane in like.planes)
        self._buffer = np.frombuffer(mmap.mmap(-1, room), np.uint8)  # aligned to a page
        self._used = 0
        self._append(np.frombuffer(header, np.uint8))
        _bypass_cache(file, True)

    def write(self, picture: Picture) -> None:
        for part in (_FRAME_MARK, *picture.planes):
            self._append(part)
        if self._used >= _MIN_WRITE:
            self._flush(self._used - self._used % _BLOCK)

    def finish(self) -> None:
        _bypass_cache(self._file, False)  # the rest is no whole block
        self._flush(self._used)

    def _append(self, part: Plane | NDArray[np.uint8]) -> None:
        np.ndarray(part.shape, part.dtype, self._buffer, self._used)[:] = part
        self._used += part.nbytes

    def _flush(self, count: int) -> None:
        written = 0
        while written < count:
            written += self._file.write(self._buffer[written:count].data)
        self._used -= count
        self._buffer[: self._used] = self._buffer[count : count + self._used]


@contextmanager
def open_y4m(path: Path, header: bytes, like: Picture) -> Iterator[Y4mWriter]:
    with FileIO(path, "w") as file:
        writer = Y4mWriter(file, header, like)
        yield writer
        writer.finish()


def _bypass_cache(file: FileIO, bypass: bool) -> None:
    with suppress(OSError):  # not every file system can; the bytes are the same either way
        fcntl.fcntl(file, fcntl.F_SETFL, getattr(os, "O_DIRECT", 0) if bypass else 0)
