"""Keeps one source's copy up, in whichever process was chosen to carry it."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.progress import Cause, NotLive, Progress, State
from confvfi_server.host.media_host import MediaHost
from confvfi_server.settings.bridges import BridgeConfig

Connect = Callable[[Copy], Awaitable[None]]
# Sets up what outlasts a copy, such as sockets. It is pickled on its way to a media process.
Prepare = Callable[[AsyncExitStack], Connect]
Notify = Callable[[State, str | None, Cause | None], None]  # with a cause, it is a failure


class _ToldProgress(Progress):
    def __init__(self, notify: Notify) -> None:
        super().__init__(lambda error: notify(State.RETRYING, str(error), error.cause))
        self._notify = notify

    def reach(self, state: State, reason: str | None = None) -> None:
        super().reach(state, reason)
        if state is not State.RETRYING:
            self._notify(state, reason, None)


async def follow(
    stream: str, config: BridgeConfig, prepare: Prepare, media: MediaHost, notify: Notify
) -> None:
    """Runs until cancelled, unless `prepare` fails."""
    progress = _ToldProgress(notify)

    async def attempt() -> None:
        if media.draining:
            raise NotLive("The relay is stopping")
        await Copy(stream, config, media, progress).run(connect)

    async with AsyncExitStack() as lasting:
        connect = prepare(lasting)
        progress.reach(State.CONNECTING)
        await progress.keep_up(attempt)
