"""A setting of the whole process, for our own programs and not for a library's caller."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of malloc.h


def keep_freed_memory(megabytes: int = 64) -> None:
    """Or glibc hands each frame's memory back to the kernel, and faults it in for the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, megabytes << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def release_freed_memory() -> None:
    """After large pictures: glibc keeps free pages that lie below any that are still in use."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
