"""Drives one stream's timeline with a real clock and real workers."""

import asyncio
from collections.abc import Callable
from functools import partial

from confvfi.media.picture import Picture
from confvfi.recordings.shots import Separator, Shot
from confvfi.timeline import CLOCK_RATE, Fill, Hold, Pacer, Real, Reason, Timeline
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream
from confvfi_server.frames import Image
from confvfi_server.metrics import Metrics
from confvfi_server.timers import Alarm, now

_REASONS = {
    Miss.LATE: Reason.LATE,
    Miss.NO_TIME: Reason.LATE,
    Miss.OVERLOAD: Reason.OVERLOAD,
    Miss.WARMING_UP: Reason.WARMING_UP,
    Miss.TOO_LARGE: Reason.TOO_LARGE,
}


class Smoother:
    """Takes decoded frames as they come, and calls `show(image, timestamp)` at an even pace."""

    def __init__(
        self,
        timeline: Timeline[Image],
        worker: PoolStream,
        metrics: Metrics,
        show: Callable[[Image, int], None],
    ) -> None:
        self._timeline = timeline
        self._worker = worker
        self._metrics = metrics
        self._show = show
        self._pacer: Pacer[Image] = Pacer()
        self._alarm = Alarm(self._release)
        self._separator = Separator(fill_text=False)
        self._previous: Shot | None = None
        self._answered = 0
        self._closed = False

    @property
    def delay(self) -> int:
        return self._timeline.delay

    def add(self, image: Image, timestamp: int, *, watched: bool) -> None:
        arrived = now()
        self._worker.add(image.picture)
        shot = Shot(image.like, arrived)
        apart = self._why_apart(shot) if watched else Reason.UNWATCHED
        self._previous = shot
        slots = self._timeline.push(image, timestamp, arrived, apart=apart)
        for slot in slots:
            self._pacer.add(slot)
        for rank, fill in enumerate(slot for slot in slots if isinstance(slot, Fill)):
            self._render(fill).add_done_callback(partial(self._rendered, fill, arrived, rank == 0))
        self._release()

    def close(self) -> None:
        self._closed = True
        self._alarm.set(None)
        self._worker.close()

    def _why_apart(self, shot: Shot) -> Reason | None:
        if self._previous is None:
            return None
        if not shot.picture.same_format(self._previous.picture):
            return Reason.SIZE_CHANGE
        return self._separator(self._previous, shot)

    def _render(self, fill: Fill[Image]) -> asyncio.Future[Picture | Miss]:
        return self._worker.render(
            fill.before.picture,
            fill.after.picture,
            fill.t,
            deadline=fill.deadline / CLOCK_RATE,
            earlier=(fill.earlier[0].picture, fill.earlier[1]) if fill.earlier else None,
        )

    def _rendered(
        self, fill: Fill[Image], asked: int, first: bool, future: asyncio.Future[Picture | Miss]
    ) -> None:
        if self._closed:
            return
        result = future.result()
        if isinstance(result, Miss):
            self._pacer.deliver(fill, _REASONS.get(result, Reason.WORKER_FAILED))
        else:
            self._pacer.deliver(fill, Image(result, fill.before.like))
        self._note_cost(result, asked, first)
        self._release()

    def _note_cost(self, result: Picture | Miss, asked: int, first: bool) -> None:
        cost = now() - (asked if first else max(asked, self._answered))
        if isinstance(result, Picture):
            self._timeline.note_cost(cost, now(), first=first)
        elif _REASONS.get(result) is Reason.LATE:  # it would have taken longer still
            expected = round(self._worker.compute_time * CLOCK_RATE)
            self._timeline.note_cost(max(cost, expected), now(), first=first)
        self._answered = now()

    def _release(self) -> None:
        for slot, image in self._pacer.release(now()):
            if isinstance(slot, Hold):
                self._metrics.unfilled.labels(slot.reason).inc(slot.count)
            elif image is not None:
                self._show(image, slot.time)
                self._count(slot)
        self._alarm.set(self._pacer.next_deadline)

    def _count(self, slot: Real[Image] | Fill[Image]) -> None:
        if isinstance(slot, Real):
            self._metrics.added_delay.observe(self.delay / CLOCK_RATE)
        self._metrics.frames_out.labels("real" if isinstance(slot, Real) else "interpolated").inc()
