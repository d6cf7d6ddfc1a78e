"""A media process's use of the front's directory and worker pool."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import cast

from confvfi.media.picture import Picture
from confvfi.workers.anchors import KEPT_PER_STREAM
from confvfi.workers.balancer import INTERVAL, Demand
from confvfi.workers.mailbox import Layout
from confvfi.workers.reports import Miss
from confvfi.workers.stream import PoolStream
from confvfi_server.processes.lender import Request, Standing
from confvfi_server.processes.link import Link
from confvfi_server.processes.shelf import Place, Shelf


class Borrower:
    """A `Desk` in another process."""

    def __init__(self, link: Link, shelf: Shelf) -> None:
        self.link = link
        self.shelf = shelf
        self.streams: dict[str, RemoteStream] = {}
        self.awaited: dict[Place, Callable[[Miss | None], None]] = {}

    async def admit(self, name: str) -> PoolStream:
        def undo(admitted: asyncio.Task[None]) -> None:
            if not admitted.exception():
                self.release(name)

        admitted = asyncio.create_task(self.link.call("admit", name))
        try:
            await asyncio.shield(admitted)
        except asyncio.CancelledError:
            admitted.add_done_callback(undo)
            raise
        stream = self.streams[name] = RemoteStream(name, self)
        return cast(PoolStream, stream)

    def release(self, name: str) -> None:
        if stream := self.streams.pop(name, None):
            stream.close()
        self.link.tell("release", name)

    def stands(self, name: str, standing: Standing) -> None:
        if stream := self.streams.get(name):
            stream.model, stream.share, stream.compute_time = standing

    def rendered(self, place: Place, miss: Miss | None) -> None:
        self.awaited.pop(place)(miss)


class RemoteStream:
    """Has `PoolStream`'s interface. A real frame is shelved once, when a request first needs it."""

    def __init__(self, name: str, borrower: Borrower) -> None:
        self.model, self.share, self.compute_time = Standing()
        self._name = name
        self._borrower = borrower
        self._shelf = borrower.shelf
        self._shelved: dict[Picture, Place] = {}  # the most recently used come last
        self._in_use: Counter[Picture] = Counter()
        self._layout: Layout | None = None
        self._news_due = 0.0
        self._max_compute = Demand.max_compute
        self._closed = False

    @property
    def max_compute(self) -> float:
        return self._max_compute

    @max_compute.setter
    def max_compute(self, seconds: float) -> None:
        self._max_compute = seconds
        self._tell("set_max_compute", seconds)

    def set_model(self, model: str) -> None:
        self._tell("set_model", model)

    def add(self, picture: Picture) -> None:
        layout, now = Layout.of(picture), time.monotonic()
        if layout != self._layout or now >= self._news_due:
            self._layout, self._news_due = layout, now + INTERVAL
            self._tell("add", layout)

    def render(
        self,
        before: Picture,
        after: Picture,
        t: float,
        deadline: float,
        earlier: tuple[Picture, float] | None = None,
    ) -> asyncio.Future[Picture | Miss]:
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Picture | Miss] = loop.create_future()
        if self._closed:
            _settle(answer, Miss.CLOSED)
            return answer
        try:
            past = earlier and (self._shelve(earlier[0]), earlier[1])
            places = self._shelve(before), self._shelve(after)
            request = Request(*places, t, deadline, past, self._shelf.reserve(Layout.of(after)))
        except MemoryError:
            self._tidy()
            _settle(answer, Miss.OVERLOAD)
            return answer
        needed = Counter([before, after, *(earlier[:1] if earlier else ())])
        self._in_use += needed
        self._borrower.awaited[request.result] = partial(self._answered, request, needed, answer)
        self._tell("render", request)
        timer = loop.call_later(deadline - time.monotonic(), _settle, answer, Miss.LATE)
        answer.add_done_callback(lambda _: timer.cancel())
        return answer

    def close(self) -> None:
        self._closed = True
        self._tidy()

    def _tell(self, method: str, argument: object) -> None:
        if not self._closed:
            self._borrower.link.tell(method, self._name, argument)

    def _shelve(self, picture: Picture) -> Place:
        if (place := self._shelved.pop(picture, None)) is None:
            place = self._shelf.reserve(Layout.of(picture))
            self._shelf.put(picture, place.offset)
        self._shelved[picture] = place
        return place

    def _answered(
        self,
        request: Request,
        needed: Counter[Picture],
        answer: asyncio.Future[Picture | Miss],
        miss: Miss | None,
    ) -> None:
        if not answer.done():
            answer.set_result(miss or self._shelf.take(*request.result))
        self._shelf.free(request.result)
        self._in_use -= needed
        self._tidy()

    def _tidy(self) -> None:
        old = list(self._shelved)[: None if self._closed else -KEPT_PER_STREAM]
        if places := [self._shelved.pop(picture) for picture in old if not self._in_use[picture]]:
            self._borrower.link.tell("forget", places)
            for place in places:
                self._shelf.free(place)


def _settle(answer: asyncio.Future[Picture | Miss], miss: Miss) -> None:
    if not answer.done():
        answer.set_result(miss)
