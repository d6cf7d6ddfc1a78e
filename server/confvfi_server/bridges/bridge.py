"""What all kinds of bridge share: a follower for each source, and a status to show."""

import asyncio
import logging
import re
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from weakref import WeakValueDictionary

from confvfi.tasks import Tasks, cancel_once
from confvfi_server.bridges.follower import FollowedSource, Follower, Seats, share_seats
from confvfi_server.bridges.following import Report
from confvfi_server.bridges.progress import BridgeError, Cause, Progress, State
from confvfi_server.bridges.status import BridgeStatus, CopyStatus, Departed, LastError
from confvfi_server.control.relay import Relay
from confvfi_server.settings.bridges import BridgeConfig

_LONGEST_MESSAGE = 400
_LONGEST_SOURCE = 72  # of a stream name's 128 characters
_MAX_DEPARTED = 1000
_MAX_LOGGED = 64  # errors that recur are not logged again

logger = logging.getLogger(__name__)


@dataclass
class _Room:
    seats: Seats | None = None
    followers: dict[str, tuple[Follower, asyncio.Task[None]]] = field(default_factory=dict)

    def share_seats(self) -> None:
        share_seats([follower for follower, _ in self.followers.values()], self.seats)


class Bridge:
    """The sources of one SFU, by room. A kind with no rooms has the one called ""."""

    def __init__(self, name: str, config: BridgeConfig, relay: Relay) -> None:
        self.name = name
        self.config = config
        self.errors: Counter[Cause] = Counter()
        self.last_error: LastError | None = None
        self.lasting = AsyncExitStack()  # closed with the bridge
        self.settings = relay.settings
        self._relay = relay
        self._searches: dict[str, Progress] = {}
        self._rooms: dict[str, _Room] = {}
        self._departed: deque[Departed] = deque(maxlen=_MAX_DEPARTED)
        self._logged: deque[str] = deque(maxlen=_MAX_LOGGED)
        self._past_totals: Counter[str] = Counter()
        self._prepared: asyncio.Future[None] | None = None
        self._tasks = Tasks()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def discover(
        self, search: Callable[[Progress], Awaitable[None]], room: str = ""
    ) -> asyncio.Task[None]:
        """Keep `search` running. It calls `follow` with what it finds.

        A search in one `room` of many fails for that room alone, and is listed among the sources.
        """

        async def keep_searching() -> None:
            progress = self._searches[room] = Progress(partial(self._note_error, room))
            try:
                await progress.keep_up(partial(search, progress))
            finally:
                del self._searches[room]

        return self._tasks.start(keep_searching())

    def follow(
        self, sources: Mapping[str, FollowedSource], room: str = "", seats: Seats | None = None
    ) -> None:
        """In that room, follow exactly these from now on. Their names are unique in the bridge."""
        here = self._rooms.setdefault(room, _Room())
        for name, (follower, task) in list(here.followers.items()):
            if name in sources and sources[name].version == follower.source.version:
                follower.source = sources[name]
            else:
                del here.followers[name]
                self._retire(name, follower)
                cancel_once(task)
        for name, source in sources.items():
            if name not in here.followers:
                follower = Follower(
                    self._stream_name(name), source, partial(self._hear, here, name)
                )
                run = partial(self._run, name, follower)
                here.followers[name] = follower, self._tasks.start(follower.progress.keep_up(run))
        here.seats = seats
        here.share_seats()
        if not sources:
            del self._rooms[room]

    async def prepared(self) -> None:
        """Waits until the source just given to `follow` is set up, or raises its BridgeError."""
        self._prepared = asyncio.get_running_loop().create_future()
        await self._prepared

    def status(self) -> BridgeStatus:
        copies = [self._describe(name, follower) for name, follower in self._followers()]
        copies += [
            CopyStatus(room, "", State.SKIPPED, self._fit_to_show(search.reason))
            for room, search in self._searches.items()
            if room and search.state in (State.RETRYING, State.SKIPPED)
        ]
        state = self._state({copy.state for copy in copies})
        departed = list(self._departed)
        return BridgeStatus(self.name, state, self.last_error, copies, departed, self.config)

    def totals(self) -> Counter[str]:
        """The sums of each field of `Totals`, over all its sources past and present."""
        sums = self._past_totals.copy()
        for _, follower in self._followers():
            sums.update(asdict(follower.report.totals) if follower.report.totals else {})
        return sums

    async def close(self) -> None:
        """Returns once every copy has been withdrawn."""
        await self._tasks.close()
        await self.lasting.aclose()
        if self._prepared and not self._prepared.done():
            self._prepared.set_exception(BridgeError(Cause.REFUSED, "The bridge was deleted"))

    def _state(self, sources: set[State]) -> State:
        search = self._searches.get("")
        whole = {search.state} if search else sources  # with no search, its one source is all
        if whole & {State.RETRYING, State.SKIPPED}:
            return State.RETRYING
        states = (whole | sources) - {State.SKIPPED}
        return next((state for state in State if state in states), State.WAITING)

    def _followers(self) -> Iterator[tuple[str, Follower]]:
        for room in self._rooms.values():
            yield from ((name, follower) for name, (follower, _) in room.followers.items())

    def _describe(self, name: str, follower: Follower) -> CopyStatus:
        report, display_name = follower.report, follower.source.display_name
        reason = self._fit_to_show(report.reason)
        return CopyStatus(name, follower.stream, report.state, reason, display_name, report.totals)

    async def _run(self, name: str, follower: Follower) -> None:
        async with self._turns.setdefault(name, asyncio.Lock()):  # its last copy may be leaving
            self._retire(name, follower)  # its totals start again if a media process was lost
            await follower.run(self.config, self._relay.hosts)

    def _retire(self, name: str, follower: Follower) -> None:
        if totals := follower.report.totals:
            follower.report = replace(follower.report, totals=None)
            self._past_totals.update(asdict(totals))
            if totals.times_helped:
                at = datetime.now(UTC)
                self._departed.append(Departed(name, follower.source.display_name, totals, at))

    def _hear(self, room: _Room, name: str, report: Report, seat_changed: bool) -> None:
        if self._prepared and not self._prepared.done():
            if report.failure:
                self._prepared.set_exception(BridgeError(*report.failure))
                return
            self._prepared.set_result(None)
        if report.failure:
            self._note_error(name, BridgeError(*report.failure))
        if seat_changed:
            room.share_seats()

    def _stream_name(self, source: str) -> str:
        legal = re.sub(r"[^A-Za-z0-9_-]", "-", source)[:_LONGEST_SOURCE]
        if legal != source:  # two sources must not get one name
            legal += "." + sha256(source.encode()).hexdigest()[:8]
        return f"{self.name}.{legal}" if source else self.name

    def _note_error(self, source: str, error: BridgeError) -> None:
        message = self._fit_to_show(f"{source}: {error}" if source else str(error)) or ""
        if message not in self._logged:
            self._logged.append(message)
            logger.warning("Bridge %s: %s", self.name, message)
        self.errors[error.cause] += 1
        self.last_error = LastError(error.cause, message, datetime.now(UTC))

    def _fit_to_show(self, text: str | None) -> str | None:
        """Messages quote the SFU, which may quote a secret."""
        if text is None:
            return None
        for secret in self.config.secrets():
            text = text.replace(secret, "***")
        return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_MESSAGE])
