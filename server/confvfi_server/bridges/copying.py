"""One source's way into a stream and back out, for as long as both ends last."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from aiortc import RTCRtpReceiver, RTCRtpSender

from confvfi.tasks import Tasks
from confvfi_server.bridges.progress import BridgeError, Cause, Progress, State
from confvfi_server.common.frames import Codec
from confvfi_server.host.media_host import MediaHost
from confvfi_server.rtc import hooks, wiring
from confvfi_server.settings.bridges import BridgeConfig, JanusConfig
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.egress.viewer import Viewer
from confvfi_server.stream.stream import Stream

PICTURE_SECONDS = 10
_CHECK_SECONDS = 0.02


class Copy:
    stream: Stream

    def __init__(
        self, name: str, config: BridgeConfig, media: MediaHost, progress: Progress
    ) -> None:
        self.media = media
        self.cleanup = AsyncExitStack()  # last in, first out: the copy is withdrawn first
        self._name = name
        self._config = config
        self._progress = progress
        self._ending: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._tasks = Tasks()

    async def run(self, connect: Callable[["Copy"], Awaitable[None]]) -> None:
        """`connect` calls `take`, `first_picture` and `give`. Raises why the copy ended."""
        async with self.cleanup:
            await connect(self)
            self._progress.reach(State.LIVE)
            raise await self._ending

    def end(self, why: Exception) -> None:
        if not self._ending.done():
            self._ending.set_result(why)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` for as long as the copy lasts. Its failure ends the copy."""

        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self.end(error)

        task = asyncio.create_task(work)
        task.add_done_callback(ended)
        self.cleanup.callback(task.cancel)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            if self._ending.done():
                raise self._ending.result()
            await asyncio.sleep(_CHECK_SECONDS)

    async def take(self, codec: Codec, video: RTCRtpReceiver, audio: RTCRtpReceiver | None) -> None:
        """Call it before the receivers start."""
        entry = await self.media.admit(self._name, self._config.kind)
        self.cleanup.callback(self.media.release, entry)
        self.stream = self.media.open_stream(
            entry,
            codec,
            has_audio=audio is not None,
            ask_for_key=partial(self._ask_for_key, video),
            disconnect=self._stream_ended,
        )
        wiring.feed(self.stream, video, audio)
        if self._progress.state is State.WAITING:
            self._progress.reach(State.CONNECTING)

    async def first_picture(self) -> None:
        """An SFU that is given sound before any picture may settle for the sound alone."""
        reason = f"No {self.stream.codec} picture from the source decoded in {PICTURE_SECONDS} s"
        complaint = asyncio.get_running_loop().call_later(
            PICTURE_SECONDS, self._progress.fail, BridgeError(Cause.NO_MEDIA, reason)
        )
        try:
            await self.until(lambda: self.stream.has_picture)
        finally:
            complaint.cancel()

    def give(
        self, codec: Codec, senders: Mapping[str, RTCRtpSender], max_bitrate: int | None = None
    ) -> Viewer:
        """`senders` are by kind, and have not started yet."""
        channel = self.stream.channels[Variant.SMOOTH]
        viewer = channel.join(codec, self._stream_ended)
        self.cleanup.callback(channel.leave, viewer)
        for kind, sender in senders.items():
            sender.replaceTrack(viewer.video if kind == "video" else viewer.audio)
        wiring.serve(channel, viewer, senders["video"], senders.get("audio"))

        def limit(announced: int | None = None) -> None:
            limits = (announced, max_bitrate, self._config.max_bitrate)
            viewer.limit_bit_rate(min(filter(None, limits), default=None))

        limit()
        if isinstance(self._config, JanusConfig):  # its REMB is the room's cap, and no estimate
            hooks.on_reception_report(senders["video"], limit, lambda _: None, lambda _: None)
        return viewer

    def _ask_for_key(self, video: RTCRtpReceiver) -> None:
        self._tasks.start(hooks.ask_for_key_frame(video))

    def _stream_ended(self) -> None:
        self.end(BridgeError(Cause.DISCONNECTED, "Its stream was ended in the relay"))
