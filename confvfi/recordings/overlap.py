"""Runs a stage of a pipeline on its own thread."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterator[T], batch: int) -> Iterator[Iterator[T]]:
    """The same items and exceptions, made up to two batches ahead.

    Waking a thread for each item costs as much as decoding a small frame, hence the batches.
    The thread has stopped by the time the block is left.
    """
    thread = ThreadPoolExecutor(max_workers=1)
    running = True
    wanted = takewhile(lambda _: running, items)

    def take() -> list[T]:
        return list(islice(wanted, batch))

    def results() -> Iterator[T]:
        pending = deque([thread.submit(take), thread.submit(take)])
        while made := pending.popleft().result():
            yield from made
            pending.append(thread.submit(take))

    try:
        yield results()
    finally:
        running = False
        thread.shutdown(cancel_futures=True)
