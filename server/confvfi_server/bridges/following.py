"""Watches one source and keeps its copy up while it is wanted, in the process that carries it."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Protocol

from confvfi.pipeline.controls import Controls, Screen
from confvfi.tasks import Tasks, cancel_once
from confvfi.timeline import Reason
from confvfi_server.bridges.attempt import Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.demand import Demand, Totals
from confvfi_server.bridges.progress import BridgeError, Cause, Progress, State
from confvfi_server.common.timers import now
from confvfi_server.host.media_host import MediaHost
from confvfi_server.settings.bridges import BridgeConfig, CopyWhen

_REPORT_SECONDS = 1
_IDLE_REPORTS = 3  # after so many, a copy that adds nothing is withdrawn
_NO_HELP = (Reason.SCREEN, Reason.OVERLOAD, Reason.TOO_LARGE, Reason.WORKER_FAILED)


class Source(Protocol):
    """What a kind of bridge knows: how to reach one source. Both return once connected."""

    async def watch(self, watch: Watch) -> None:
        """Hand `watch` the timestamps of the source's video."""

    async def copy(self, copy: Copy) -> None:
        """Call the copy's `take`, `first_picture` and `give`."""


# Sets up what outlasts a copy, such as sockets. It is pickled on its way to a media process.
Prepare = Callable[[AsyncExitStack], Source]


@dataclass(frozen=True)
class Orders:
    """From the front, which sees the whole room."""

    no_seat: str | None = None  # why a copy may not be published, if it may not
    display_name: str | None = None


@dataclass(frozen=True)
class Report:
    """To the front, at each change and every second."""

    state: State = State.CONNECTING
    reason: str | None = None
    wants_seat: bool = False
    totals: Totals | None = None
    failure: tuple[Cause, str] | None = None  # of an attempt, just now


async def follow(
    stream: str,
    config: BridgeConfig,
    prepare: Prepare,
    orders: Orders,
    media: MediaHost,
    notify: Callable[[Report], None],
) -> None:
    """Runs until cancelled, unless `prepare` fails."""
    async with AsyncExitStack() as lasting:
        following = _Following(stream, config, prepare(lasting), orders, media, notify)
        media.listeners[stream] = following.obey
        lasting.callback(media.listeners.pop, stream)
        await following.run()


class _Following:
    def __init__(
        self,
        stream: str,
        config: BridgeConfig,
        source: Source,
        orders: Orders,
        media: MediaHost,
        notify: Callable[[Report], None],
    ) -> None:
        self._tasks = Tasks()
        self._stream, self._config, self._source = stream, config, source
        self._orders, self._media, self._notify = orders, media, notify
        settings = media.settings
        defaults = Controls(settings.fps, settings.budget_ms, settings.model)
        self._controls = config.controls.applied_to(defaults)
        self._demand = Demand(self._controls.fps, self._controls.budget_ms)
        self._watching = Progress(self._report, self._report)
        self._copying = Progress(self._report, self._report)
        self._copier: asyncio.Task[None] | None = None
        self._copy: Copy | None = None
        self._turn = asyncio.Lock()  # the last copy may still be leaving
        self._idle_reports = 0

    async def run(self) -> None:
        if self._config.mode is not CopyWhen.ALWAYS:
            self._tasks.start(self._watching.keep_up(self._watch))
        try:
            while True:
                self._demand.advance(now())
                self._check_help()
                self._steer()
                await asyncio.sleep(_REPORT_SECONDS)
        finally:
            self._orders = Orders("The source has left")  # or its last frames could start a copy
            await self._tasks.close()

    def obey(self, orders: Orders) -> None:
        self._orders = orders
        if self._copy:
            self._copy.rename(orders.display_name)
        self._steer()

    @property
    def _wants_seat(self) -> bool:
        if self._config.mode is not CopyWhen.ON_DEMAND:
            return self._config.mode is CopyWhen.ALWAYS
        fills = self._controls.enabled and self._controls.screen is not Screen.ALWAYS
        return fills and self._demand.wanted

    def _steer(self) -> None:
        copies = self._wants_seat and not self._orders.no_seat
        if copies and not self._copier:
            self._copying.state, self._copying.reason = State.CONNECTING, None
            self._copier = self._tasks.start(self._copying.keep_up(self._make_copy))
        elif self._copier and not copies:
            cancel_once(self._copier)
            self._copier = None
        self._report()

    def _report(self, error: BridgeError | None = None) -> None:
        progress = self._copying if self._copier else self._watching
        state, reason = progress.state, progress.reason
        if self._wants_seat and not self._copier:
            state, reason = State.SKIPPED, self._orders.no_seat
        totals = None if self._config.mode is CopyWhen.ALWAYS else self._demand.totals
        failure = (error.cause, str(error)) if error else None
        self._notify(Report(state, reason, self._wants_seat, totals, failure))

    async def _watch(self) -> None:
        await Watch(self._media, self._watching, self._note_frame).run(self._source.watch)

    async def _make_copy(self) -> None:
        async with self._turn:
            self._copy = Copy(self._stream, self._config, self._media, self._copying)
            self._copy.rename(self._orders.display_name)
            try:
                await self._copy.run(self._source.copy)
            finally:
                self._copy = None

    def _note_frame(self, timestamp: int, arrived: int) -> None:
        was = self._demand.wanted
        self._demand.note_frame(timestamp, arrived)
        if self._demand.wanted != was:
            self._steer()

    def _check_help(self) -> None:
        """Timing alone cannot tell a screen share, nor whether the relay has time for it."""
        idle = False
        if self._copy and self._copying.state is State.LIVE:
            status = self._copy.entry.stream.status()
            idle = status.reason in _NO_HELP and status.output_fps <= status.input_fps + 1
        self._idle_reports = self._idle_reports + 1 if idle else 0
        if self._idle_reports == _IDLE_REPORTS:
            self._demand.decline(now())
