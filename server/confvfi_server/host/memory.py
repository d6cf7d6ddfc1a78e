"""The trimmer, which gives the memory of ended streams back to the system."""

import asyncio
import gc

from confvfi.heap import release_freed_memory
from confvfi.timeline import CLOCK_RATE
from confvfi_server.common.timers import Timer, now

DELAY = 3 * CLOCK_RATE  # for their codec threads and sessions to end
LARGE_PIXELS = 1920 * 1088


class MemoryTrimmer:
    """A collection pauses other calls for a moment, so a small stream's waits for the usual one."""

    def __init__(self) -> None:
        self._timer = Timer(_trim)

    def stream_ended(self, width: int, height: int, *, last: bool) -> None:
        if last or width * height > LARGE_PIXELS:
            self._timer.set(now() + DELAY)


def _trim() -> None:
    gc.collect()  # a stream's parts refer to each other, and an idle process never collects
    asyncio.get_running_loop().run_in_executor(None, release_freed_memory)
