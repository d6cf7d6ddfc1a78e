"""A bridge as the API shows it."""

from dataclasses import dataclass
from datetime import datetime

from confvfi_server.bridges.demand import Totals
from confvfi_server.bridges.progress import Cause, State
from confvfi_server.settings.bridges import BridgeConfig


@dataclass(frozen=True)
class LastError:
    cause: Cause
    message: str
    at: datetime


@dataclass(frozen=True)
class CopyStatus:
    source: str
    stream: str
    state: State
    reason: str | None
    display_name: str | None = None
    totals: Totals | None = None  # None where it is copied always


@dataclass(frozen=True)
class Departed:
    """A source that has left, and that a copy helped or would have."""

    source: str
    display_name: str | None
    totals: Totals
    at: datetime


@dataclass(frozen=True)
class BridgeStatus:
    name: str
    state: State
    last_error: LastError | None
    copies: list[CopyStatus]
    departed: list[Departed]
    config: BridgeConfig
