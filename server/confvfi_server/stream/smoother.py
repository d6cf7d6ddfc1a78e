"""Drives one stream's timeline with a real clock and real workers."""

import asyncio
from collections.abc import Callable
from functools import partial

from confvfi.media.picture import Picture
from confvfi.timeline import CLOCK_RATE, Fill, Pacer, Reason, Slot, Timeline
from confvfi.timeline.scene import Recipe
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream
from confvfi_server.common.frames import Image
from confvfi_server.common.timers import Timer, now
from confvfi_server.stream.stats import Stats

_REHEARSAL_DEADLINE = CLOCK_RATE // 10
_REASONS: dict[object, Reason] = {
    Miss.LATE: Reason.LATE,
    Miss.NO_TIME: Reason.LATE,
    Miss.OVERLOAD: Reason.OVERLOAD,
    Miss.WARMING_UP: Reason.WARMING_UP,
    Miss.TOO_LARGE: Reason.TOO_LARGE,
}


class Smoother:
    """Takes decoded frames as they come, and calls `show(image, timestamp)` at an even pace.

    `on_planned` is called whenever the timeline's state may have changed.
    """

    def __init__(
        self,
        timeline: Timeline[Image],
        worker: PoolStream,
        ledger: Stats,
        show: Callable[[Image, int], None],
        on_planned: Callable[[], None],
    ) -> None:
        self._timeline = timeline
        self._worker = worker
        self._ledger = ledger
        self._show = show
        self._on_planned = on_planned
        self._pacer: Pacer[Image] = Pacer()
        self._timer = Timer(lambda: self._run(self._timeline.advance(now())))
        self._rehearsal_timer = Timer(self._rehearse)
        self._rehearsed: dict[Recipe[Image], asyncio.Future[Picture | Miss]] = {}
        self._answered = 0
        self._closed = False

    def add(self, image: Image, timestamp: int, arrived: int, apart: Reason | None) -> None:
        self._worker.add(image.picture)
        slots = self._timeline.push(image, timestamp, arrived, apart=apart)
        self._ledger.input.note(arrived)
        if self._timeline.gap:
            self._ledger.note_gap(*self._timeline.gap)
        self._run(slots)
        rehearsal, self._rehearsed = self._timeline.rehearsal, {}
        self._rehearsal_timer.set(rehearsal[0] if rehearsal else None)

    def close(self) -> None:
        self._closed = True
        self._timer.set(None)
        self._rehearsal_timer.set(None)
        self._worker.close()

    def _run(self, slots: list[Slot[Image]]) -> None:
        asked = now()
        for slot in slots:
            self._pacer.add(slot)
        for rank, fill in enumerate(slot for slot in slots if isinstance(slot, Fill)):
            recipe = Recipe(fill.before, fill.after, fill.t, fill.earlier)
            if not (future := self._rehearsed.pop(recipe, None)):
                future = self._render(recipe, fill.deadline)
                future.add_done_callback(partial(self._note_cost, asked, rank == 0))
            future.add_done_callback(partial(self._rendered, fill))
        for slot, image in self._pacer.release(now()):
            self._ledger.note_slot(slot, now(), self._timeline.spare)
            if image is not None:
                self._show(image, slot.time)
        deadlines = self._pacer.next_deadline, self._timeline.next_deadline
        self._timer.set(min((time for time in deadlines if time is not None), default=None))
        self._on_planned()

    def _rehearse(self) -> None:
        if rehearsal := self._timeline.rehearsal:
            recipe = rehearsal[1]
            self._rehearsed[recipe] = self._render(recipe, now() + _REHEARSAL_DEADLINE)

    def _render(self, recipe: Recipe[Image], deadline: int) -> asyncio.Future[Picture | Miss]:
        return self._worker.render(
            recipe.before.picture,
            recipe.after.picture,
            recipe.t,
            deadline=deadline / CLOCK_RATE,
            earlier=(recipe.earlier[0].picture, recipe.earlier[1]) if recipe.earlier else None,
        )

    def _rendered(self, fill: Fill[Image], future: asyncio.Future[Picture | Miss]) -> None:
        if self._closed:
            return
        result = future.result()
        in_time = isinstance(result, Picture) and self._pacer.awaits(fill)
        image = Image(result, fill.before.like) if isinstance(result, Picture) else None
        wanted = self._timeline.note_made(fill, image if in_time else None)
        outcome = image or _REASONS.get(result, Reason.WORKER_FAILED)
        self._pacer.deliver(fill, outcome if wanted else Reason.OVERTAKEN)
        self._run([])

    def _note_cost(self, asked: int, first: bool, future: asyncio.Future[Picture | Miss]) -> None:
        result, cost = future.result(), now() - (asked if first else max(asked, self._answered))
        if isinstance(result, Picture):
            self._timeline.note_cost(cost, now(), first=first)
        elif _REASONS.get(result) is Reason.LATE:  # it would have taken longer still
            expected = round(self._worker.compute_time * CLOCK_RATE)
            self._timeline.note_cost(max(cost, expected), now(), first=first)
        self._answered = now()
