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
    """A bridge is in the first of these that any of its parts is in."""

    RETRYING = "retrying"
    LIVE = "live"
    CONNECTING = "connecting"
    WAITING = "waiting"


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


class NotLive(Exception):
    """There is nothing to copy just now, which is no fault."""


class Progress:
    def __init__(self, report: Callable[[BridgeError], None]) -> None:
        self.state = State.CONNECTING
        self.reason: str | None = None  # why it is waiting or retrying
        self._report = report

    def reach(self, state: State, reason: str | None = None) -> None:
        self.state, self.reason = state, reason

    def fail(self, error: BridgeError) -> None:
        self.reach(State.RETRYING, str(error))
        self._report(error)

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
    if isinstance(error, HttpError):
        return BridgeError(Cause.REFUSED, str(error))
    logger.error("A bridge failed", exc_info=error)
    return BridgeError(Cause.INTERNAL, f"An unexpected {type(error).__name__}; see the log")
