"""The front's handle on a media host, and the host that runs in the front's own event loop."""

import itertools
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ParamSpec, Protocol

from prometheus_client import Metric

from confvfi.workers.client import PoolClient
from confvfi.workers.ipc.rpc import LocalPeer, Peer
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.records import Problem, StreamSummary
from confvfi_server.host.media_host import FrontApi, MediaHost
from confvfi_server.settings import Settings

P = ParamSpec("P")


class Admission(Protocol):
    """The stream registry, as the hosts see it."""

    def admit(self, name: str, host: "Host") -> int: ...
    def release(self, name: str) -> None: ...
    def record(self, record: StreamSummary | Problem) -> None: ...
    def names_at(self, host: "Host") -> list[str]: ...


class Host(FrontApi):
    """Calls go to it through `media`, and its own calls come to the methods of `FrontApi`."""

    media: Peer[MediaHost]
    pending = 0  # offers being answered and sources being followed
    restarts = 0
    metrics: Sequence[Metric] = ()  # those that the front's registry does not hold

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._numbers = itertools.count()
        self._listeners: dict[int, Callable[..., None]] = {}

    @property
    def up(self) -> bool:
        return True

    @property
    @abstractmethod
    def half_open(self) -> int: ...

    def note_offer(self) -> None: ...

    async def refresh(self) -> None:
        """Brings `half_open` and `metrics` up to date."""

    async def start(self) -> None: ...

    async def close(self) -> None:
        await self.media.call(MediaHost.close)

    async def run(
        self,
        task: Callable[[MediaHost, Callable[P, None]], Awaitable[None]],
        on_update: Callable[P, None],
    ) -> None:
        """Awaits `task(media, on_update)` there. It and its updates must be fit to pickle."""
        self._listeners[number := next(self._numbers)] = on_update
        try:
            await self.media.call(MediaHost.run, task, number)
        finally:
            del self._listeners[number]

    async def admit(self, name: str) -> int:
        return self._admission.admit(name, self)

    def release(self, name: str) -> None:
        self._admission.release(name)

    def record(self, record: StreamSummary | Problem) -> None:
        self._admission.record(record)

    def update(self, task: int, *values: Any) -> None:
        if listener := self._listeners.get(task):
            listener(*values)


class LocalHost(Host):
    def __init__(
        self, admission: Admission, settings: Settings, metrics: Metrics, workers: PoolClient
    ) -> None:
        super().__init__(admission)
        self.local = MediaHost(settings, metrics, LocalPeer(self), workers)
        self.media = LocalPeer(self.local)

    @property
    def half_open(self) -> int:
        return self.local.sessions.half_open
