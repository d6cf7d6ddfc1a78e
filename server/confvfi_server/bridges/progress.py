"""How a connection to an SFU is getting on, and the retries that keep it up."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from enum import StrEnum

from confvfi.backoff import Backoff
from confvfi_server.common.errors import HttpError

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 4.0
_STEADY_SECONDS = 10  # a connection that lasted this long starts its back-off afresh

logger = logging.getLogger(__name__)


class State(StrEnum):
    """A bridge whose search works is in the first of these that any of its sources is in."""

    LIVE = "live"
    RETRYING = "retrying"
    CONNECTING = "connecting"
    WATCHING = "watching"
    WAITING = "waiting"
    SKIPPED = "skipped"  # of a source, and never of a bridge


class Cause(StrEnum):
    UNREACHABLE = "unreachable"
    WRONG_URL = "wrong_url"
    BAD_SECRET = "bad_secret"
    NO_SUCH_ROOM = "no_such_room"
    FULL = "full"
    CODEC = "codec"
    NO_MEDIA = "no_media"
    DISCONNECTED = "disconnected"
    REFUSED = "refused"
    INTERNAL = "internal"


class BridgeError(Exception):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class CannotTake(BridgeError):
    """This source can have no copy, which says nothing of the bridge or its other sources."""


class NotLive(Exception):
    """There is nothing to copy just now, which is no fault."""


class Progress:
    """The state of something that is tried again and again."""

    def __init__(
        self, on_error: Callable[[BridgeError], None], on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.state = State.CONNECTING
        self.reason: str | None = None  # why it is waiting, skipped or retrying
        self._on_error, self._on_change = on_error, on_change

    def reach(self, state: State, reason: str | None = None) -> None:
        self.state, self.reason = state, reason
        self._on_change()

    def fail(self, error: BridgeError) -> None:
        skipped = isinstance(error, CannotTake) or error.cause in (Cause.CODEC, Cause.FULL)
        self.state, self.reason = State.SKIPPED if skipped else State.RETRYING, str(error)
        self._on_error(error)

    async def keep_up(self, attempt: Callable[[], Awaitable[None]]) -> None:
        """Run `attempt` again whenever it ends, until cancelled."""
        backoff = Backoff(FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS)
        while True:
            started = time.monotonic()
            try:
                await attempt()
            except NotLive as absence:
                self.reach(State.WAITING, str(absence))
                backoff.reset()
                await asyncio.sleep(POLL_SECONDS)
                continue
            except Exception as error:
                self.fail(_explain(error))
            if time.monotonic() - started > _STEADY_SECONDS:
                backoff.reset()
            await asyncio.sleep(backoff.wait * random.uniform(0.75, 1))  # or copies return as one
            backoff.double()


def _explain(error: Exception) -> BridgeError:
    if isinstance(error, BridgeError):
        return error
    if isinstance(error, HttpError):  # one of the relay's own limits
        return CannotTake(Cause.REFUSED, str(error))
    logger.error("A bridge failed", exc_info=error)
    return BridgeError(Cause.INTERNAL, f"An unexpected {type(error).__name__}; see the log")
