"""One publisher's media on its way to every viewer. It knows nothing of where the media is from."""

from collections.abc import Callable

from confvfi.pipeline.controls import Controls
from confvfi.workers.stream import PoolStream
from confvfi_server.common.frames import Codec, Encoded
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import now
from confvfi_server.settings import Settings
from confvfi_server.stream.base import BaseStream
from confvfi_server.stream.driver import live_pipeline
from confvfi_server.stream.egress.channel import Channel, Variant
from confvfi_server.stream.sync.delay_line import DelayLine
from confvfi_server.stream.sync.lip_sync import LipSync
from confvfi_server.stream.upstream import Upstream
from confvfi_server.stream.video import VideoPath


class Stream(BaseStream):
    """Encoded frames and audio in; a smooth and an original channel out."""

    codec: Codec
    video: VideoPath

    def __init__(
        self,
        codec: Codec,
        settings: Settings,
        worker: PoolStream,
        metrics: Metrics,
        *,
        has_audio: bool,
        ask_for_key: Callable[[], None],
        disconnect: Callable[[], None],
    ) -> None:
        self.codec = codec
        self.has_audio = has_audio
        self.metrics = metrics
        self.pipeline = live_pipeline(Controls(settings.fps, settings.budget_ms, settings.model))
        self.sync = LipSync(self.pipeline.timeline, self._play)
        self._upstream = Upstream(codec, metrics, ask_for_key, disconnect)
        smooth = Channel(self._upstream, self.sync.smooth_clocks, adaptive=True)
        original = Channel(self._upstream, self.sync.original_clocks, adaptive=False)
        self.channels = {Variant.SMOOTH: smooth, Variant.ORIGINAL: original}
        self.video = VideoPath(self._upstream, self.pipeline, worker, smooth, original)
        self._early_video = DelayLine(self.video.add)  # waits for audio that comes later
        self._closed = False

    @property
    def viewer_count(self) -> int:
        return sum(len(channel.viewers) for channel in self.channels.values())

    def add_video(self, frame: Encoded) -> None:
        if not self._closed:
            self._early_video.add(frame, self.sync.alignment.wait("video", frame.timestamp, now()))

    def add_audio(self, packet: Encoded) -> None:
        if not self._closed:
            self.sync.add_audio(packet)

    def note_sender_report(self, kind: str, timestamp: int, ntp_seconds: float) -> None:
        self.sync.alignment.note_report(kind, timestamp, ntp_seconds, now())

    def close(self) -> None:
        self._closed = True
        self._early_video.close()
        self.video.close()
        self.sync.close()
        for channel in self.channels.values():
            channel.close()
        self._upstream.close()

    def _play(self, variant: Variant, packet: Encoded) -> None:
        self.channels[variant].play(packet)
