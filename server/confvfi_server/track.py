"""The relay's smoothing for one aiortc track, inside a program of your own."""

import asyncio
from contextlib import closing
from fractions import Fraction

import av
from aiortc import MediaStreamTrack
from aiortc.mediastreams import MediaStreamError

from confvfi.errors import ConfvfiError
from confvfi.media.frames import Image, to_frame, to_picture
from confvfi.pipeline.controls import Controls
from confvfi.timeline import CLOCK_RATE, Slot
from confvfi.workers.pool import WorkerPool
from confvfi_server.common.timers import now
from confvfi_server.stream.driver import Driver, live_pipeline

_MAX_WAITING = 8  # a reader that falls further behind loses the oldest frames


class SmoothedTrack(MediaStreamTrack):
    """`source` with its gaps filled. It starts at the first `recv` and ends when `source` does.

    Without a `pool` it starts a worker process of its own, and passes frames on until that is warm.
    """

    kind = "video"

    def __init__(
        self,
        source: MediaStreamTrack,
        *,
        fps: float = 30,
        budget_ms: float = 150,
        pool: WorkerPool | None = None,
    ) -> None:
        if source.kind != "video":
            raise ConfvfiError(f"only video can be smoothed, and this track is {source.kind}")
        if not (1 <= fps <= 120 and 0 <= budget_ms <= 1000):
            raise ConfvfiError("fps must be from 1 to 120, and budget_ms from 0 to 1000")
        super().__init__()
        self._source, self._pool = source, pool
        self._pipeline = live_pipeline(Controls(fps, budget_ms, model="auto"))
        self._output = _Output()
        self._task: asyncio.Task[None] | None = None

    @property
    def delay_ms(self) -> float:
        """How long the picture is held back at present. Sound should wait as long."""
        return 1000 * self._pipeline.timeline.delay / CLOCK_RATE

    async def recv(self) -> av.VideoFrame:
        if self.readyState != "live":
            raise MediaStreamError
        if self._task is None:
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(lambda _: self._output.put_nowait(None))
        if (item := await self._output.get()) is None:
            self.stop()
            raise (not self._task.cancelled() and self._task.exception()) or MediaStreamError()
        image, timestamp = item
        frame = to_frame(image.picture, image.like)  # a copy, since aiortc's encoders alter it
        frame.pts, frame.time_base = timestamp, Fraction(1, CLOCK_RATE)
        return frame

    def stop(self) -> None:
        super().stop()
        if self._task:
            self._task.cancel()

    async def _run(self) -> None:
        if self._pool:
            return await self._smooth(self._pool)
        pool = WorkerPool(workers=1)
        starting, smoothing = map(asyncio.create_task, (pool.start(), self._smooth(pool)))
        try:
            await next(asyncio.as_completed([starting, smoothing]))  # raises a failed start
            await smoothing
        finally:
            starting.cancel()
            smoothing.cancel()
            await pool.close()

    async def _smooth(self, pool: WorkerPool) -> None:
        with closing(Driver(self._pipeline, pool.open_stream(), self._output)) as driver:
            while True:
                try:
                    frame = await self._source.recv()
                except MediaStreamError:
                    return await driver.drain()
                if not isinstance(frame, av.VideoFrame) or frame.time is None:
                    raise ConfvfiError("the track must give decoded frames with pts and time_base")
                driver.push(Image(to_picture(frame), frame), round(frame.time * CLOCK_RATE), now())


class _Output(asyncio.Queue[tuple[Image, int] | None]):
    """The pipeline's sink: frames that wait for the track's reader, and None at the end."""

    def show(self, slot: Slot[Image], image: Image | None) -> None:
        if image is not None:
            if self.qsize() >= _MAX_WAITING:
                self.get_nowait()
            self.put_nowait((image, slot.time))

    def refresh(self) -> None:
        """A track has no frames to forward, so its mode changes nothing."""
