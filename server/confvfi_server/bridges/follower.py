"""The front's end of one source: it runs `follow` in a media process, and passes on orders."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from confvfi_server.bridges.following import Orders, Prepare, Report, follow
from confvfi_server.bridges.progress import BridgeError, Progress, State
from confvfi_server.host.media_host import MediaHost
from confvfi_server.processes.group import HostGroup
from confvfi_server.processes.host import Host
from confvfi_server.settings.bridges import BridgeConfig


@dataclass(frozen=True)
class FollowedSource:
    """A source, as a bridge's search has found it."""

    prepare: Prepare
    version: Hashable = None  # when it changes, the source is followed afresh
    display_name: str | None = None
    needs_seat: bool = True  # its copy counts against its room's `Seats`


@dataclass(frozen=True)
class Seats:
    """How many copies a room can hold, and why no more."""

    count: int
    reason: str = "The room has no seat to spare for a copy"


class Follower:
    """One source's orders, and its newest report."""

    def __init__(
        self, stream: str, source: FollowedSource, on_report: Callable[[Report, bool], None]
    ) -> None:
        """`on_report` is also told whether the source's wish for a seat has changed."""
        self.stream, self.source = stream, source
        self.report = Report()
        self.orders = self._told = Orders()
        self.progress = Progress(self._fail)
        self._on_report = on_report
        self._host: Host | None = None

    async def run(self, config: BridgeConfig, hosts: HostGroup) -> None:
        task = partial(follow, self.stream, config, self.source.prepare, self.orders)
        self._told = self.orders
        try:
            with hosts.least_busy() as host:
                await host.run(task, partial(self._hear, host))
        finally:
            self._host = None

    def order(self, no_seat: str | None) -> None:
        self.orders = Orders(no_seat, self.source.display_name)
        if self._host and self.orders != self._told:
            self._told = self.orders
            self._host.media.notify(MediaHost.notify_task, self.stream, self.orders)

    def _hear(self, host: Host | None, report: Report) -> None:
        self._host, before, self.report = host, self.report, report
        self._on_report(report, report.wants_seat != before.wants_seat)
        self.order(self.orders.no_seat)  # only a source that has reported is listening

    def _fail(self, error: BridgeError) -> None:
        """The media process was lost, or the source could not be prepared."""
        failure = error.cause, str(error)
        self._hear(None, Report(State.RETRYING, str(error), False, self.report.totals, failure))


def share_seats(followers: list[Follower], seats: Seats | None) -> None:
    """Those who have a seat keep it, and the others take theirs in the order that they came."""
    limited = [f for f in followers if seats and f.source.needs_seat]
    queue = sorted(
        (f for f in limited if f.report.wants_seat), key=lambda f: bool(f.orders.no_seat)
    )
    unseated = set(limited) - set(queue[: max(seats.count, 0)]) if seats else set()
    for follower in followers:
        follower.order(seats.reason if seats and follower in unseated else None)
