"""What the pool tells its callers, for metrics and listings."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Miss(StrEnum):
    """Why a request got no picture."""

    LATE = auto()  # begun, but not finished by its deadline
    NO_TIME = auto()  # never begun, because it could not have been on time
    OVERLOAD = auto()  # the stream asks for more than its share of the worker
    WARMING_UP = auto()
    WORKER_DOWN = auto()
    TOO_LARGE = auto()
    FAILED = auto()
    CLOSED = auto()


class ProcessState(StrEnum):
    STARTING = auto()
    READY = auto()
    RESTARTING = auto()
    STOPPED = auto()


@dataclass(frozen=True)
class Timing:
    """Where the time went for one frame that was delivered."""

    model: str
    device: str
    queue_seconds: float
    compute_seconds: float
    total_seconds: float
    batch: int  # the most frames that were in flight with it, itself included


@dataclass(frozen=True)
class WorkerStatus:
    index: int
    device: str
    pid: int | None
    state: ProcessState
    models: list[str]
    streams: int
    load: float  # the part of its time that its streams use, from 0 to 1
    queued: int
    rendered: int
    restarts: int
    gpu_memory_bytes: int
