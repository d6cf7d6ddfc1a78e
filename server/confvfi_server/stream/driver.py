"""Runs a pipeline on the event loop, with the real clock and a real worker."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from confvfi.analysis.live import LiveAnalyser
from confvfi.analysis.restoring import restore
from confvfi.media.frames import Image
from confvfi.media.picture import Picture
from confvfi.models.trust import PredictionTrust
from confvfi.pipeline.controls import Controls, Screen
from confvfi.pipeline.core import Pipeline
from confvfi.pipeline.jobs import RenderJob
from confvfi.pipeline.ports import Seen
from confvfi.timeline import CLOCK_RATE, Reason, Slot
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream
from confvfi_server.common.timers import Timer, now

_MODEL_SHARE = 0.6  # of an output interval
_SLOWEST_MODEL = 0.05  # seconds a frame, or one and a half output intervals if that is more
_REASONS = {
    Miss.LATE: Reason.LATE,
    Miss.NO_TIME: Reason.LATE,
    Miss.OVERLOAD: Reason.OVERLOAD,
    Miss.WARMING_UP: Reason.WARMING_UP,
    Miss.TOO_LARGE: Reason.TOO_LARGE,
}


class FrameSink(Protocol):
    """Where a pipeline's frames go."""

    def show(self, slot: Slot[Image], image: Image | None) -> None:
        """A slot is due. A `Hold` has no picture."""

    def refresh(self) -> None:
        """The pipeline's mode or delay may have changed."""


def analyser_for(screen: Screen) -> LiveAnalyser:
    return LiveAnalyser(fill_text=screen is Screen.NEVER)


def live_pipeline(controls: Controls) -> Pipeline[Image]:
    return Pipeline(controls, analyser_for)


class Driver:
    """The event loop's end of one pipeline: its timer, its worker and its sink."""

    def __init__(self, pipeline: Pipeline[Image], worker: PoolStream, sink: FrameSink) -> None:
        self.pipeline = pipeline
        self.worker = worker
        self._sink = sink
        self._timer = Timer(self._poll)
        self._closed = False
        self._newest: Picture | None = None
        self._trust = PredictionTrust()
        self._limit_compute()

    def configure(self, controls: Controls) -> None:
        """An unknown model raises ConfvfiError, and nothing changes."""
        if controls.model != self.pipeline.controls.model:
            self.worker.set_model(controls.model)
        self.pipeline.configure(controls)
        self._limit_compute()
        self._poll()

    def push(self, image: Image, timestamp: int, arrived: int) -> bool:
        """Returns False for a sender's repeat, which is left out.

        While the pipeline does not want pictures, a `stale` one will do.
        """
        self._check_model(image.picture)
        taken = self.pipeline.push(
            Seen(image, timestamp, arrived), now(), after_loss=image.after_loss, stale=image.stale
        )
        if taken and not image.stale:
            self._trust.note_real(image.picture.y)
        self._poll()
        return taken

    def recall(self, frames: Sequence[Seen[Image]]) -> None:
        self.pipeline.recall(frames)
        self._poll()

    async def drain(self) -> None:
        """Call it after the last frame. Returns once those that are held back have left."""
        self.pipeline.finish()
        while (deadline := self.pipeline.next_deadline) is not None:
            await asyncio.sleep((deadline - now()) / CLOCK_RATE)
            self._poll()

    def close(self) -> None:
        self._closed = True
        self._timer.set(None)
        self.worker.close()

    def _limit_compute(self) -> None:
        """A better model is not worth much more delay than the gap itself demands."""
        controls = self.pipeline.controls
        self.worker.max_compute = min(controls.budget_ms / 1000, _MODEL_SHARE / controls.fps)

    def _check_model(self, picture: Picture) -> None:
        if picture is not self._newest:
            if self._newest and not self._newest.same_format(picture):
                self.pipeline.pace.try_again()
            self._newest = picture
            self.worker.add(picture)
        slowest = max(_SLOWEST_MODEL, 1.5 / self.pipeline.controls.fps)
        if miss := self.worker.refusal:
            self.pipeline.note_model(_REASONS.get(miss, Reason.WORKER_FAILED))
        else:
            slow = self.worker.grant.typical_seconds > slowest
            self.pipeline.note_model(Reason.SLOW_MODEL if slow else None)

    def _poll(self) -> None:
        jobs, slots = self.pipeline.poll(now())
        self._timer.set(self.pipeline.next_deadline)
        for job in jobs:
            self._render(job)
        for slot, image in slots:
            self._sink.show(slot, image)
        self._sink.refresh()

    def _render(self, job: RenderJob[Image]) -> None:
        request, earlier = job.request, job.request.earlier
        self.worker.render(
            request.before.picture,
            request.after.picture,
            self._trust.shorten(request.t),
            deadline=job.deadline / CLOCK_RATE,
            earlier=(earlier[0].picture, earlier[1]) if earlier else None,
        ).add_done_callback(partial(self._rendered, job))

    def _rendered(self, job: RenderJob[Image], future: asyncio.Future[Picture | Miss]) -> None:
        if self._closed:
            return
        result: Image | Reason
        if isinstance(answer := future.result(), Picture):
            before, after = job.request.before, job.request.after
            self._trust.note_made(after.picture.y, answer.y, job.request.t)
            picture = restore(answer, before.picture, after.picture, job.request.t, after.held)
            result = Image(picture, before.like, made=True)
        else:
            result = _REASONS.get(answer, Reason.WORKER_FAILED)
        self.pipeline.complete(job, result, now(), round(self.worker.compute_time * CLOCK_RATE))
        self._poll()
