"""A bounded queue of codec work, done in order and off the event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")
logger = logging.getLogger(__name__)


@contextmanager
def contained(on_failure: Callable[[], None]) -> Iterator[None]:
    """An error in one stream's work is logged, and ends that stream alone."""
    try:
        yield
    except Exception:
        logger.exception("A stream failed and is being closed")
        on_failure()


class WorkQueue(Generic[T]):
    """A queue with one consumer. An error in `handle` calls `on_failure`."""

    def __init__(
        self, limit: int, handle: Callable[[T], Awaitable[None]], on_failure: Callable[[], None]
    ) -> None:
        self._queue: asyncio.Queue[T] = asyncio.Queue(limit)
        self._task = asyncio.create_task(self._run(handle, on_failure))

    def add(self, item: T) -> bool:
        """Returns False if the queue is full and the item was left out."""
        if self._queue.full():
            return False
        self._queue.put_nowait(item)
        return True

    def close(self) -> None:
        self._task.cancel()

    async def _run(
        self, handle: Callable[[T], Awaitable[None]], on_failure: Callable[[], None]
    ) -> None:
        with contained(on_failure):
            while True:
                await handle(await self._queue.get())
