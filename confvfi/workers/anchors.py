"""The parent's record of which real frames a worker already holds."""

import itertools
from collections.abc import Hashable

from confvfi.media.picture import Picture
from confvfi.workers.job import Job
from confvfi.workers.mailbox import Layout
from confvfi.workers.orders import Render, Step

KEPT_PER_STREAM = 4  # the three frames of one gap, and one more while two gaps overlap


class Anchors:
    def __init__(self) -> None:
        self._held: dict[Hashable, dict[tuple[Picture, str], int]] = {}
        self._numbers = itertools.count()
        self.unwanted: list[int] = []

    def steps(self, job: Job) -> list[tuple[Step, Picture | None]]:
        """The steps that make a job's frame, each with the picture to send along."""
        held = self._held.setdefault(job.stream, {})
        layout = Layout.of(job.after)
        steps: list[tuple[Step, Picture | None]] = []
        for picture in job.pictures:
            number = held.pop((picture, job.model), None)
            if number is None:
                number = next(self._numbers)
                steps.append((Step(job.model, layout, number), picture))
            held[picture, job.model] = number  # the most recently used come last
        stale = [held.pop(key) for key in list(held)[:-KEPT_PER_STREAM]]

        earlier = (held[job.earlier[0], job.model], job.earlier[1]) if job.earlier else None
        render = Render(held[job.before, job.model], held[job.after, job.model], job.t, earlier)
        last, sent = steps.pop() if steps else (Step(job.model, layout, None), None)
        return [*steps, (last._replace(render=render, forget=stale), sent)]

    def forget(self, stream: Hashable) -> None:
        self.unwanted += self._held.pop(stream, {}).values()
