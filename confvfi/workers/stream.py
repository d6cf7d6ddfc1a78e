"""One video stream's handle on the pool."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable

from confvfi.media.picture import Picture
from confvfi.workers.connection import FutureFrame, WorkerConnection
from confvfi.workers.decimator import Decimator
from confvfi.workers.ipc.arena import Buffer
from confvfi.workers.protocol import (
    MAX_PICTURE_BYTES,
    StreamConfig,
    WorkerApi,
    WorkerGrant,
    WorkerRequest,
)
from confvfi.workers.reports import Miss

MAX_PENDING = 64
CACHED_FRAMES = 4  # the three frames of one gap, and one more while two gaps overlap

_numbers = itertools.count()


class PoolStream:
    """Made by `WorkerPool.open_stream`. It stays with one worker, which caches its frames."""

    def __init__(
        self,
        connection: WorkerConnection,
        ladder: Callable[[str], list[str]],
        model: str,
        counts: Counter[str],
        on_close: Callable[[], None],
    ) -> None:
        self.grant = WorkerGrant()
        self._connection = connection
        self._ladder = ladder
        self._counts = counts
        self._on_close = on_close
        self._number = next(_numbers)
        self._decimator = Decimator(self._number)
        self._uploaded: dict[Picture, Buffer] = {}  # the most recently used come last
        self._pending = 0
        self._closed = False
        self._configure(StreamConfig(ladder(model)))
        connection.streams[self._number] = self

    @property
    def model(self) -> str | None:
        """The model in use; None while no frames are being made."""
        return self.grant.model if self.grant.share else None

    @property
    def refusal(self) -> Miss | None:
        """Why no model is ready for its present format, if none is."""
        if self.grant.model:
            return None
        if (format := self._config.format) and format.nbytes > MAX_PICTURE_BYTES:
            return Miss.TOO_LARGE
        return self._connection.refusal or self.grant.refusal or Miss.WARMING_UP

    @property
    def share(self) -> float:
        """The part of the frames asked for that overload leaves to be made."""
        return self.grant.share

    @property
    def compute_time(self) -> float:
        """Seconds to allow from a request to its picture."""
        return self.grant.compute_time

    @property
    def max_compute(self) -> float:
        """A model slower than this many seconds a frame gives way to a faster one."""
        return self._config.max_compute

    @max_compute.setter
    def max_compute(self, seconds: float) -> None:
        self._configure(self._config._replace(max_compute=seconds))

    def set_model(self, model: str) -> None:
        self._configure(self._config._replace(ladder=self._ladder(model)), retry=True)
        self.grant = WorkerGrant()

    def add(self, picture: Picture) -> None:
        """Note a real frame, so that its format is warm before a gap needs it."""
        if picture.format != self._config.format:
            self._configure(self._config._replace(format=picture.format))
            self.grant = WorkerGrant()
            self._drop_uploads()

    def render(
        self,
        before: Picture,
        after: Picture,
        t: float,
        deadline: float,
        earlier: tuple[Picture, float] | None = None,
    ) -> asyncio.Future[Picture | Miss]:
        """Ask for the frame at `t`. The answer comes by `deadline`, on `time.monotonic`."""
        answer: FutureFrame = asyncio.get_running_loop().create_future()
        now, result = time.monotonic(), None
        pictures, earlier_t = [before, after], 0.0
        # A stream that gets few of its frames would pay for each `earlier` anew.
        if earlier and earlier[0].same_format(before) and (self.share > 0.5 or t > 1):
            pictures, earlier_t = [before, after, earlier[0]], earlier[1]
        self._pending += 1
        if miss := self._check(before, after) or self._admit(pictures, now, deadline):
            answer.set_result(miss)
        else:
            try:
                request = self._request(pictures, t, earlier_t, deadline)
            except MemoryError:
                answer.set_result(Miss.OVERLOAD)
            else:
                result = request.result
                self._connection.submit(request, answer, now)
        answer.add_done_callback(lambda _: self._answered(answer, result))
        return answer

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._connection.close_stream(self._number)
            self._drop_uploads()
            self._on_close()

    def reconnect(self) -> None:
        """Called by its connection, which has a new worker and a new arena."""
        self._uploaded.clear()
        self._configure(self._config)

    def _configure(self, config: StreamConfig, retry: bool = False) -> None:
        self._config = config
        if not self._closed and not self._connection.refusal:
            self._connection.worker.notify(WorkerApi.configure, self._number, config, retry)

    def _check(self, before: Picture, after: Picture) -> Miss | None:
        if refusal := Miss.CLOSED if self._closed else self._connection.refusal:
            return refusal
        if not before.same_format(after):
            return Miss.FAILED
        return Miss.TOO_LARGE if after.format.nbytes > MAX_PICTURE_BYTES else None

    def _admit(self, pictures: list[Picture], now: float, deadline: float) -> Miss | None:
        """Applies the worker's grant here, so that a refused request copies no picture."""
        self.add(pictures[1])
        if self.grant.refusal:
            miss = self.grant.refusal
        elif self._pending > MAX_PENDING or not self._decimator.admit(self.share):
            miss = Miss.OVERLOAD
        elif (
            self._connection.wait_before(now, deadline) + self.grant.least_seconds > deadline - now
        ):
            miss = Miss.NO_TIME
        else:
            return None
        self._release(self._uploaded.keys() - pictures)  # a thinned stream would hold them idle
        self._connection.skip(self._number)
        return miss

    def _request(
        self, pictures: list[Picture], t: float, earlier_t: float, deadline: float
    ) -> WorkerRequest:
        arena, uploaded, format = self._connection.arena, self._uploaded, pictures[0].format
        for picture in (*pictures[2:], *pictures[:2]):  # oldest first
            if (buffer := uploaded.pop(picture, None)) is None:
                buffer = arena.allocate(format)
                arena.write(buffer, picture)
            uploaded[picture] = buffer
        self._release(list(uploaded)[:-CACHED_FRAMES])
        frames, cached = [uploaded[picture] for picture in pictures], list(uploaded.values())
        result = arena.allocate(format)
        return WorkerRequest(self._number, format, frames, t, earlier_t, deadline, result, cached)

    def _release(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self._connection.arena.release(self._uploaded.pop(picture))

    def _drop_uploads(self) -> None:
        if self._uploaded and not self._connection.refusal:
            self._release(list(self._uploaded))
            self._connection.trim_soon()
        self._uploaded.clear()

    def _answered(self, answer: FutureFrame, result: Buffer | None) -> None:
        self._pending -= 1
        if not answer.cancelled():
            outcome = answer.result()
            if outcome is Miss.NO_TIME and not self._connection.backlogged:
                self._decimator.refund(self.share)
            self._counts[outcome.value if isinstance(outcome, Miss) else "rendered"] += 1
        elif result is not None:
            self._connection.worker.notify(WorkerApi.withdraw, result)
