"""What all kinds of bridge share: a copy for each source, and a status to show."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from weakref import WeakValueDictionary

from confvfi.tasks import Tasks, cancel_once
from confvfi_server.bridges.following import Prepare, follow
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive, Progress, State
from confvfi_server.control.relay import Relay
from confvfi_server.settings.bridges import BridgeConfig

_LONGEST_MESSAGE = 400
_LONGEST_SOURCE = 72  # of a stream name's 128 characters

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class BridgeStatus:
    name: str
    state: State
    last_error: LastError | None
    copies: list[CopyStatus]
    config: BridgeConfig


@dataclass(frozen=True)
class FollowedSource:
    prepare: Prepare
    version: Hashable = None  # when it changes, the copy starts again


@dataclass(frozen=True)
class _Follower:
    version: Hashable
    progress: Progress
    task: asyncio.Task[None]


class Bridge:
    def __init__(self, name: str, config: BridgeConfig, relay: Relay) -> None:
        self.name = name
        self.config = config
        self.errors: Counter[Cause] = Counter()
        self.last_error: LastError | None = None
        self.lasting = AsyncExitStack()  # closed with the bridge
        self._relay = relay
        self._discovery: Progress | None = None
        self._prepared: asyncio.Future[None] | None = None
        self._followers: dict[str, _Follower] = {}
        self._tasks = Tasks()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def discover(self, search: Callable[[Progress], Awaitable[None]]) -> None:
        """Keep `search` running. It calls `follow` with what it finds."""
        self._discovery = Progress(partial(self._report, ""))
        self._tasks.start(self._discovery.keep_up(partial(search, self._discovery)))

    def follow(self, sources: Mapping[str, FollowedSource]) -> None:
        """Copy exactly these from now on."""
        for name, follower in list(self._followers.items()):
            if name not in sources or sources[name].version != follower.version:
                cancel_once(self._followers.pop(name).task)
        for name, source in sources.items():
            if name not in self._followers:
                progress = Progress(partial(self._report, name))
                copy = partial(self._copy, name, source.prepare, progress)
                task = self._tasks.start(progress.keep_up(copy))
                self._followers[name] = _Follower(source.version, progress, task)

    async def prepared(self) -> None:
        """Waits until the source just given to `follow` is set up, or raises its BridgeError."""
        self._prepared = asyncio.get_running_loop().create_future()
        await self._prepared

    def status(self) -> BridgeStatus:
        copies = [
            CopyStatus(name, self._stream_name(name), f.progress.state, self._reason(f.progress))
            for name, f in self._followers.items()
        ]
        states = {copy.state for copy in copies} | {self._discovery and self._discovery.state}
        state = next((state for state in State if state in states), State.WAITING)
        return BridgeStatus(self.name, state, self.last_error, copies, self.config)

    async def close(self) -> None:
        """Returns once every copy has been withdrawn."""
        await self._tasks.close()
        await self.lasting.aclose()
        if self._prepared and not self._prepared.done():
            self._prepared.set_exception(BridgeError(Cause.REFUSED, "The bridge was deleted"))

    async def _copy(self, source: str, prepare: Prepare, progress: Progress) -> None:
        async with self._turns.setdefault(source, asyncio.Lock()):  # its last copy may be leaving
            if self._relay.draining:
                raise NotLive("The relay is stopping")
            task = partial(follow, self._stream_name(source), self.config, prepare)
            with self._relay.hosts.least_busy() as host:
                await host.run(task, partial(self._hear, progress))

    def _hear(
        self, progress: Progress, state: State, reason: str | None, cause: Cause | None
    ) -> None:
        if self._prepared and not self._prepared.done():
            self._prepared.set_result(None)
        if cause:
            progress.fail(BridgeError(cause, reason or ""))
        else:
            progress.reach(state, reason)

    def _stream_name(self, source: str) -> str:
        legal = re.sub(r"[^A-Za-z0-9_-]", "-", source)[:_LONGEST_SOURCE]
        if legal != source:  # two sources must not get one name
            legal += "." + sha256(source.encode()).hexdigest()[:8]
        return f"{self.name}.{legal}" if source else self.name

    def _reason(self, progress: Progress) -> str | None:
        return progress.reason and self._fit_to_show(progress.reason)

    def _report(self, source: str, error: BridgeError) -> None:
        if self._prepared and not self._prepared.done():
            self._prepared.set_exception(error)
            return
        message = self._fit_to_show(f"{source}: {error}" if source else str(error))
        if not self.last_error or self.last_error.message != message:
            logger.warning("Bridge %s: %s", self.name, message)
        self.errors[error.cause] += 1
        self.last_error = LastError(error.cause, message, datetime.now(UTC))

    def _fit_to_show(self, text: str) -> str:
        """Messages quote the SFU, which may quote a secret."""
        for secret in self.config.secrets():
            text = text.replace(secret, "***")
        return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_MESSAGE])
