"""The timeline's decisions. `H` is the caller's handle for a picture."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeAlias, TypeVar

H = TypeVar("H")


class Reason(StrEnum):
    """Why a slot got no new picture. The values are also metric labels."""

    CUT = "cut"
    SIZE_CHANGE = "size_change"
    SCREEN = "screen"
    CLOCK_JUMP = "clock_jump"
    LONG_HOLE = "long_hole"
    LOST = "lost"
    OVER_BUDGET = "over_budget"
    DELAY_RISING = "delay_rising"
    LATE = "late"
    OVERTAKEN = "overtaken"
    OVERLOAD = "overload"
    WARMING_UP = "warming_up"
    WORKER_FAILED = "worker_failed"
    TOO_LARGE = "too_large"
    SLOW_DECODER = "slow_decoder"
    SLOW_MODEL = "slow_model"
    SLOW_ENCODER = "slow_encoder"
    UNDECODABLE = "undecodable"
    UNWATCHED = "unwatched"
    OFF = "off"
    FORWARDING = "forwarding"
    END = "end"


@dataclass(frozen=True, eq=False, kw_only=True)
class Timed:
    index: int  # counts output slots from 0
    time: int  # the output timestamp, which only rises
    due: int  # when to send it, on the caller's clock


@dataclass(frozen=True, eq=False, kw_only=True)
class Real(Timed, Generic[H]):
    """Show a frame as it came."""

    frame: H


@dataclass(frozen=True, eq=False, kw_only=True)
class Fill(Timed, Generic[H]):
    """Show a new picture at `t`, where `before` is at 0 and `after` at 1."""

    before: H
    after: H
    t: float
    earlier: tuple[H, float] | None  # the real frame before `before`, and its time (below 0)
    deadline: int  # past this the picture is of no use

    @property
    def predicted(self) -> bool:
        return self.t > 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Hold(Timed):
    """Keep showing the last output picture for `count` slots."""

    reason: Reason
    count: int = 1


Slot: TypeAlias = Real[H] | Fill[H] | Hold
