"""The pool's client: each process that has streams has one, and talks to the workers directly."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from confvfi.errors import ConfvfiError
from confvfi.tasks import Tasks
from confvfi.workers.connection import WorkerConnection
from confvfi.workers.protocol import load_backend
from confvfi.workers.reports import Timing
from confvfi.workers.stream import PoolStream


class PoolConfig(NamedTuple):
    """What a client must know of its pool. It is fit to pickle."""

    backend: str
    model: str
    devices: list[str]  # one for each worker

    def ladder(self, device: str, model: str) -> list[str]:
        """The models that `model` stands for there, best first."""
        backend = load_backend(self.backend)
        if model != "auto":
            backend.resolve(model, device)
            return [model]
        if not (ladder := backend.ranked(device)):
            raise ConfvfiError(f"no shipped model runs in real time on {device}: name a model")
        return ladder


class PoolClient:
    def __init__(self, config: PoolConfig) -> None:
        self.counts: Counter[str] = Counter()
        self.observers: list[Callable[[Timing], None]] = []
        self._config = config
        self._connections = [WorkerConnection(device, self._note) for device in config.devices]
        self._tasks = Tasks()

    def connect(self, addresses: Sequence[int]) -> None:
        """Each is a `Worker.address`. The workers need not have started."""
        for connection, address in zip(self._connections, addresses, strict=True):
            self._tasks.start(connection.run(address))

    async def connected(self) -> None:
        """Returns once every worker has accepted, or the client has been closed."""
        for connection in self._connections:
            await connection.settled.wait()

    async def close(self) -> None:
        await self._tasks.close()

    def open_stream(
        self, worker: int, model: str | None = None, on_close: Callable[[], None] = lambda: None
    ) -> PoolStream:
        connection = self._connections[worker]
        ladder = partial(self._config.ladder, connection.device)
        return PoolStream(connection, ladder, model or self._config.model, self.counts, on_close)

    def _note(self, timing: Timing) -> None:
        for observer in self.observers:
            observer(timing)
