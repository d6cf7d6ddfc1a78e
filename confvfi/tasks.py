"""Background tasks. The event loop holds a task only weakly, so someone else must."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Tasks:
    """A set of running tasks, which each leaves when it ends."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def close(self) -> None:
        """Cancels them all, and waits until they have wound up."""
        for task in self._running:
            cancel_once(task)
        await asyncio.gather(*self._running, return_exceptions=True)


def cancel_once(task: asyncio.Task[Any]) -> None:
    """A second cancellation would cut the task's clean-up short."""
    if not task.cancelling():
        task.cancel()
