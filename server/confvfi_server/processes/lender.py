"""The front's end of a media process's use of the directory and the worker pool."""

import asyncio
from functools import partial
from typing import NamedTuple

import numpy as np

from confvfi.media.picture import Picture
from confvfi.workers.mailbox import Layout
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream
from confvfi_server.control.registry import Desk
from confvfi_server.processes.link import Link
from confvfi_server.processes.shelf import Place, Shelf


class Request(NamedTuple):
    before: Place
    after: Place
    t: float
    deadline: float
    earlier: tuple[Place, float] | None
    result: Place


class Standing(NamedTuple):
    """What a `PoolStream` says of itself."""

    model: str | None = None
    share: float = 1.0
    compute_time: float = 0.0


class Lender:
    """The servant of one `Borrower`."""

    def __init__(self, link: Link, shelf: Shelf, desk: Desk) -> None:
        self._link = link
        self._shelf = shelf
        self._desk = desk
        self._streams: dict[str, PoolStream] = {}
        self._pictures: dict[Place, Picture] = {}  # the pool knows a real frame by its identity

    async def admit(self, name: str) -> None:
        self._streams[name] = await self._desk.admit(name)

    def release(self, name: str) -> None:
        del self._streams[name]
        self._desk.release(name)

    def release_all(self) -> None:
        for name in list(self._streams):
            self.release(name)

    def set_model(self, name: str, model: str) -> None:
        self._streams[name].set_model(model)

    def set_max_compute(self, name: str, seconds: float) -> None:
        self._streams[name].max_compute = seconds

    def add(self, name: str, layout: Layout) -> None:
        y, u, v = (np.broadcast_to(np.zeros(1, layout.dtype), shape) for shape in layout.shapes)
        stream = self._streams[name]
        stream.add(Picture(y, u, v, layout.depth))
        self._link.tell("stands", name, Standing(stream.model, stream.share, stream.compute_time))

    def render(self, name: str, request: Request) -> None:
        before, after, t, deadline, earlier, result = request
        past = earlier and (self._real(earlier[0]), earlier[1])
        answer = self._streams[name].render(
            self._real(before), self._real(after), t, deadline, past
        )
        answer.add_done_callback(partial(self._rendered, result))

    def forget(self, places: list[Place]) -> None:
        for place in places:
            self._pictures.pop(place, None)

    def _real(self, place: Place) -> Picture:
        if place not in self._pictures:
            self._pictures[place] = self._shelf.view(place)
        return self._pictures[place]

    def _rendered(self, place: Place, answer: asyncio.Future[Picture | Miss]) -> None:
        result = answer.result()
        if isinstance(result, Picture):
            self._shelf.put(result, place.offset)
        self._link.tell("rendered", place, result if isinstance(result, Miss) else None)
