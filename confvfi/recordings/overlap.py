"""Runs a stage of a pipeline on its own thread."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterator[T], depth: int = 4) -> Iterator[Iterator[T]]:
    """The same items and exceptions, made up to `depth` ahead. No item may be None.

    The thread has stopped by the time the block is left.
    """
    thread = ThreadPoolExecutor(max_workers=1)

    def results() -> Iterator[T]:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item

    try:
        yield results()
    finally:
        thread.shutdown(cancel_futures=True)
