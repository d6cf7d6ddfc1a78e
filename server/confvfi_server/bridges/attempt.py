"""One attempt at a source, for as long as its connections last: a watch, or the base of a copy."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any, ClassVar, Self

from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.bridges.progress import Progress, State
from confvfi_server.common.timers import now
from confvfi_server.host.media_host import MediaHost

_CHECK_SECONDS = 0.02


class Attempt:
    """Tasks and clean-ups that end together, and why they did."""

    connected_state: ClassVar[State]

    def __init__(self, media: MediaHost, progress: Progress) -> None:
        self.media = media
        self.cleanup = AsyncExitStack()  # last in, first out: a copy is withdrawn first
        self._progress = progress
        self._ending: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    async def run(self, connect: Callable[[Self], Awaitable[None]]) -> None:
        """Raises why it ended."""
        async with self.cleanup:
            await connect(self)
            self._progress.reach(self.connected_state)
            raise await self._ending

    def end(self, why: Exception) -> None:
        if not self._ending.done():
            self._ending.set_result(why)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` for as long as the attempt lasts. Its failure ends the attempt."""

        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.end(error)

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        self.cleanup.callback(task.cancel)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self._ending.done():
                raise self._ending.result()
            await asyncio.sleep(_CHECK_SECONDS)


class Watch(Attempt):
    """A look at a source's timing. It has no stream."""

    connected_state = State.WATCHING

    def __init__(
        self, media: MediaHost, progress: Progress, on_frame: Callable[[int, int], None]
    ) -> None:
        super().__init__(media, progress)
        self.note_frame = on_frame  # takes its timestamp, and when it arrived
        self._newest: int | None = None

    def note_packet(self, timestamp: int) -> None:
        """A frame counts from its first packet. One from just before the newest is a resend."""
        if self._newest is None or not -CLOCK_RATE < rtp_step(self._newest, timestamp) <= 0:
            self._newest = timestamp
            self.note_frame(timestamp, now())
