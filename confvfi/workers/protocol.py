"""The interfaces and messages between a worker, its clients, its supervisor and its models."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from confvfi.media.picture import Format, Picture
from confvfi.workers.ipc.arena import Buffer
from confvfi.workers.reports import Miss

MAX_PICTURE_BYTES = 3840 * 2160 * 3 // 2
GPU_IN_FLIGHT = 8  # a CPU makes frames no faster side by side than one by one


class WorkerModel(Protocol):
    """What a worker needs of an `Interpolator`."""

    def fork(self) -> "WorkerModel": ...
    def warm_up(self, width: int, height: int) -> None: ...
    def prepare(self, picture: Picture) -> Any: ...
    def begin(
        self, before: Any, after: Any, t: float, earlier: tuple[Any, float] | None
    ) -> Callable[[], Picture]: ...


class Backend(Protocol):
    """A module that provides devices and models."""

    def find_devices(self, device: str) -> list[str]: ...
    def shipped(self) -> Iterable[str]: ...
    def real_time(self, device: str) -> list[str]: ...
    def ranked(self, device: str) -> list[str]: ...
    def resolve(self, model: str, device: str) -> object: ...
    def load_interpolator(self, model: str, device: str, threads: int) -> WorkerModel: ...
    def gpu_memory(self, device: str) -> int: ...


def load_backend(name: str) -> Backend:
    return importlib.import_module(name)


class ModelKey(NamedTuple):
    """A model at one format, which is what gets warmed up and has a cost."""

    model: str
    format: Format


class StreamConfig(NamedTuple):
    """What a stream asks of its worker."""

    ladder: list[str]  # the models that it may use, best first
    format: Format | None = None
    max_compute: float = 0.05


class WorkerGrant(NamedTuple):
    """What a worker gives a stream at present. By default, nothing is known yet."""

    model: str | None = None
    share: float = 1.0
    compute_time: float = 0.0
    least_seconds: float = 0.0
    typical_seconds: float = 0.0
    refusal: Miss | None = None


class WorkerRequest(NamedTuple):
    """A frame to make into `result`, which is marked when the work begins."""

    stream: int
    format: Format
    frames: list[Buffer]  # before, after, and the earlier one if there is one
    t: float
    earlier_t: float
    deadline: float
    result: Buffer
    cached: list[Buffer]  # the stream's real frames that are worth keeping prepared


class Rendered(NamedTuple):
    """The answer to a request whose frame is in its buffer."""

    model: str
    began: float
    busy_seconds: float
    batch: int


class WorkerReport(NamedTuple):
    """A worker's status, as it tells its supervisor."""

    models: tuple[str, ...] = ()
    load: float = 0.0
    queued: int = 0
    rendered: int = 0
    gpu_memory_bytes: int = 0
    slowest_frame: float = 0.0
    warming: ModelKey | None = None


class WorkerApi(Protocol):
    """From a client to a worker. Every request gets one `ClientApi.answer`."""

    def configure(self, stream: int, config: StreamConfig, retry: bool) -> None:
        """Opens or changes a stream. With `retry`, models that had failed are tried again."""

    def render(self, request: WorkerRequest) -> None: ...

    def skip(self, streams: list[int]) -> None:
        """One for each request that the client refused itself, which still counts as demand."""

    def withdraw(self, result: Buffer) -> None: ...

    def close_stream(self, stream: int) -> None: ...


class ClientApi(Protocol):
    """From a worker to a client."""

    def accepted(self) -> None: ...
    def grant(self, grants: dict[int, WorkerGrant]) -> None: ...
    def answer(self, result: Buffer, outcome: Rendered | Miss) -> None: ...


class ControlApi(Protocol):
    """From the supervisor to a worker."""

    async def start(
        self, backend: str, device: str, ladder: list[str], broken: set[ModelKey], listener: int
    ) -> None: ...

    async def heartbeat(self) -> None:
        """Answered with a `SupervisorApi.report`."""


class SupervisorApi(Protocol):
    """From a worker to its supervisor."""

    def report(self, report: WorkerReport) -> None: ...
    def warn(self, message: str) -> None: ...
