"""Runs a stage of a pipeline on its own thread."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
_BATCH_SECONDS = 0.2  # so that a slow stage still shows progress


@contextmanager
def ahead(items: Iterator[T], batch: int) -> Iterator[Iterator[T]]:
    """The same items and exceptions, made up to two batches ahead.

    Waking a thread for each item costs as much as decoding a small frame, hence the batches.
    The thread has stopped by the time the block is left.
    """
    thread = ThreadPoolExecutor(max_workers=1)

    def take() -> list[T]:
        made, until = [], time.monotonic() + _BATCH_SECONDS
        for item in islice(items, batch):
            made.append(item)
            if time.monotonic() > until:
                break
        return made

    def results() -> Iterator[T]:
        pending = deque([thread.submit(take), thread.submit(take)])
        while made := pending.popleft().result():
            yield from made
            pending.append(thread.submit(take))

    try:
        yield results()
    finally:
        thread.shutdown(cancel_futures=True)
