"""What a stream is doing, as plain values."""

from dataclasses import dataclass
from enum import StrEnum

from confvfi.pipeline.controls import Mode
from confvfi.timeline import Gap, Reason


class Method(StrEnum):
    """Where the picture of an output slot came from."""

    REAL = "real"
    INTERPOLATED = "interpolated"
    PREDICTED = "predicted"
    HELD = "held"


@dataclass(frozen=True)
class Status:
    """Rates are those of the last two seconds. Counts run from the stream's start."""

    mode: Mode
    reason: Reason | None  # why slots are being left unfilled, if any are
    codec: str
    width: int
    height: int
    viewers: int
    model: str | None  # None while no model is making frames
    undecodable: bool  # video arrives, and no picture comes of it
    input_fps: float  # a sender's repeats do not count
    output_fps: float
    input_harmonic_fps: float | None  # over ten seconds; None while no pictures come
    output_harmonic_fps: float | None
    added_delay_ms: float
    gaps: dict[Gap, int]
    frames: dict[Method, int]
    unfilled: dict[str, int]  # by reason
    frozen_seconds_before: float
    frozen_seconds_after: float


@dataclass(frozen=True)
class History:
    """The newest output slots, oldest first. Ask again from `next` for only the new ones."""

    next: int
    slots: list[Method]
