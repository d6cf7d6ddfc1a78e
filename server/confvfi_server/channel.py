"""One version of a stream, fanned out to its viewers with one encoder per codec."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from confvfi_server.frames import Codec, Encoded, Image
from confvfi_server.metrics import Metrics
from confvfi_server.rtc.encoder import Encoder
from confvfi_server.rtc.tracks import PacketTrack


@dataclass(frozen=True, eq=False)
class Viewer:
    codec: Codec
    video: PacketTrack
    audio: PacketTrack
    disconnect: Callable[[], None]


class Channel:
    """Viewers of the `forwarded` codec get the publisher's own frames, the rest `show`n ones."""

    def __init__(
        self,
        metrics: Metrics,
        ask_publisher_for_key: Callable[[], None],
        on_failure: Callable[[], None],
        forwarded: Codec | None = None,
    ) -> None:
        self.viewers: set[Viewer] = set()
        self._metrics = metrics
        self._ask_publisher_for_key = ask_publisher_for_key
        self._on_failure = on_failure
        self._forwarded = forwarded
        self._encoders: dict[Codec, Encoder] = {}

    def join(self, codec: Codec, disconnect: Callable[[], None]) -> Viewer:
        if codec != self._forwarded and codec not in self._encoders:
            deliver = partial(self._send_video, codec)
            self._encoders[codec] = Encoder(codec, self._metrics, deliver, self._on_failure)
        dropped = self._metrics.dropped.labels("send").inc
        video = PacketTrack("video", partial(self.request_key_frame, codec), dropped)
        viewer = Viewer(codec, video, PacketTrack("audio"), disconnect)
        self.viewers.add(viewer)
        self._metrics.viewers.inc()
        return viewer

    def leave(self, viewer: Viewer) -> None:
        self.viewers.remove(viewer)
        self._metrics.viewers.dec()
        codec = viewer.codec
        if codec in self._encoders and all(other.codec != codec for other in self.viewers):
            self._encoders.pop(codec).close()

    def request_key_frame(self, codec: Codec) -> None:
        if codec == self._forwarded:
            self._ask_publisher_for_key()
        elif codec in self._encoders:
            self._encoders[codec].request_key_frame()

    def forward(self, frame: Encoded) -> None:
        self._send_video(self._forwarded, frame)

    def show(self, image: Image, timestamp: int) -> None:
        for encoder in self._encoders.values():
            encoder.add(image, timestamp)

    def play(self, packet: Encoded) -> None:
        for viewer in self.viewers:
            viewer.audio.add(packet)

    def close(self) -> None:
        for viewer in list(self.viewers):
            viewer.disconnect()

    def _send_video(self, codec: Codec | None, frame: Encoded) -> None:
        for viewer in self.viewers:
            if viewer.codec == codec:
                viewer.video.add(frame)
