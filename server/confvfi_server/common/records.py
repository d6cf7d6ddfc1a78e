"""What is kept for an operator to look back on: streams that have ended, and problems."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from confvfi_server.common.status import Method

Role = Literal["publisher", "viewer"]


class ProblemCause(StrEnum):
    """The values are also metric labels."""

    ICE_FAILED = "ice_failed"
    DTLS_FAILED = "dtls_failed"
    NO_PICTURE = "no_picture"
    PROCESS_LOST = "process_lost"


@dataclass(frozen=True)
class Problem:
    """Why someone had no picture. Repeats are counted in one record, with the newest's details."""

    cause: ProblemCause
    message: str
    stream: str
    display_name: str | None = None
    role: Role = "publisher"
    at: float = field(default_factory=time.time)
    count: int = 1


@dataclass(frozen=True)
class StreamTotals:
    """A stream's figures over its whole life. The sender's pauses are left out."""

    codec: str
    width: int
    height: int
    input_fps: float | None
    output_fps: float | None
    input_harmonic_fps: float | None
    output_harmonic_fps: float | None
    filled_seconds: float
    mean_delay_ms: float  # while it was being filled
    max_delay_ms: float
    frames: dict[Method, int]
    unfilled: dict[str, int]  # by reason, the commonest first


@dataclass(frozen=True)
class StreamSummary(StreamTotals):
    """A stream that has ended."""

    name: str
    display_name: str | None
    source: str
    started_at: float
    ended_at: float
