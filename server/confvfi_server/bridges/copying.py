"""One source's way into a stream and back out, for as long as both ends last."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from aiortc import RTCRtpReceiver, RTCRtpSender

from confvfi.media.frames import Image
from confvfi.tasks import Tasks
from confvfi_server.bridges.attempt import Attempt
from confvfi_server.bridges.progress import BridgeError, CannotTake, Cause, Progress, State
from confvfi_server.common.frames import Codec
from confvfi_server.host.entry import Entry
from confvfi_server.host.media_host import MediaHost
from confvfi_server.rtc import hooks, wiring
from confvfi_server.settings.bridges import BridgeConfig, JanusConfig
from confvfi_server.stream.decoded import DecodedStream
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.egress.viewer import Viewer
from confvfi_server.stream.stream import Stream

PICTURE_SECONDS = 10


class Copy(Attempt):
    """A source's stream, and its publication."""

    connected_state = State.LIVE
    entry: Entry
    stream: Stream  # after `take`

    def __init__(
        self, name: str, config: BridgeConfig, media: MediaHost, progress: Progress
    ) -> None:
        super().__init__(media, progress)
        self.display_name: str | None = None
        self._name = name
        self._config = config
        self._tasks = Tasks()

    def rename(self, display_name: str | None) -> None:
        self.display_name = display_name
        self.media.set_display_name(self._name, display_name)

    async def take(self, codec: Codec, video: RTCRtpReceiver, audio: RTCRtpReceiver | None) -> None:
        """Call it before the receivers start."""
        self.stream = self.media.open_stream(
            await self._admit(),
            codec,
            has_audio=audio is not None,
            ask_for_key=partial(self._ask_for_key, video),
            disconnect=self._stream_ended,
        )
        await self._set_up()
        wiring.feed(self.stream, video, audio)

    async def take_decoded(self, codec: str, send: Callable[[Image, int], None]) -> DecodedStream:
        """For an SDK that does its own codecs, in place of `take` and `give`."""
        entry, media = await self._admit(), self.media
        stream = DecodedStream(codec, media.settings, entry.worker, media.metrics, send)
        media.add_stream(entry, stream, self._stream_ended)
        await self._set_up()
        return stream

    async def first_picture(self) -> None:
        """An SFU that is given sound before any picture may settle for the sound alone."""
        reason = f"No {self.stream.codec} picture from the source decoded in {PICTURE_SECONDS} s"
        complaint = asyncio.get_running_loop().call_later(
            PICTURE_SECONDS, self._progress.fail, CannotTake(Cause.NO_MEDIA, reason)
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

    async def _admit(self) -> Entry:
        self.entry = await self.media.admit(self._name, self._config.kind)
        self.cleanup.callback(self.media.release, self.entry)
        return self.entry

    async def _set_up(self) -> None:
        self.rename(self.display_name)
        await self.media.change(self._name, self._config.controls)
        if self._progress.state is State.WAITING:
            self._progress.reach(State.CONNECTING)

    def _ask_for_key(self, video: RTCRtpReceiver) -> None:
        self._tasks.start(hooks.ask_for_key_frame(video))

    def _stream_ended(self) -> None:
        self.end(BridgeError(Cause.DISCONNECTED, "Its stream was ended in the relay"))
