"""One publisher's media on its way to every viewer. It knows nothing of where the media is from."""

from collections.abc import Callable
from enum import StrEnum

from confvfi.timeline import Timeline
from confvfi.workers.stream import PoolStream
from confvfi_server.channel import Channel
from confvfi_server.delay_line import DelayLine
from confvfi_server.frames import KEY_FRAME_INTERVAL, Codec, Encoded, Image
from confvfi_server.metrics import Metrics
from confvfi_server.rtc.decoder import Decoder
from confvfi_server.settings import Settings
from confvfi_server.smoother import Smoother
from confvfi_server.timers import Throttle

_MODEL_SHARE = 0.6  # of an output interval


class Variant(StrEnum):
    SMOOTH = "smooth"
    ORIGINAL = "original"


class Stream:
    def __init__(
        self,
        codec: Codec,
        settings: Settings,
        worker: PoolStream,
        metrics: Metrics,
        *,
        has_sound: bool,
        ask_for_key: Callable[[], None],
        disconnect: Callable[[], None],
    ) -> None:
        self.codec = codec
        self.has_sound = has_sound
        self._metrics = metrics
        self._closed = False
        self._key_requests = Throttle(ask_for_key, KEY_FRAME_INTERVAL)
        self._smooth = Channel(metrics, self._key_requests.call, disconnect)
        self._original = Channel(metrics, self._key_requests.call, disconnect, forwarded=codec)
        self.channels = {Variant.SMOOTH: self._smooth, Variant.ORIGINAL: self._original}
        # A better model is not worth much more delay than the gap itself demands.
        worker.max_compute = min(settings.budget_ms / 1000, _MODEL_SHARE / settings.fps)
        timeline: Timeline[Image] = Timeline(settings.fps, settings.budget_ms)
        self._smoother = Smoother(timeline, worker, metrics, self._smooth.show)
        self._sound = DelayLine(self._smooth.play)
        self._decoder = Decoder(codec, metrics, self._decoded, self._key_requests.call, disconnect)

    @property
    def viewer_count(self) -> int:
        return sum(len(channel.viewers) for channel in self.channels.values())

    def add_video(self, frame: Encoded) -> None:
        if not self._closed:
            self._decoder.add(frame)
            self._original.forward(frame)

    def add_audio(self, packet: Encoded) -> None:
        if not self._closed:
            self._original.play(packet)
            self._sound.add(packet, self._smoother.delay)

    def close(self) -> None:
        self._closed = True
        self._decoder.close()
        self._smoother.close()
        self._sound.close()
        self._smooth.close()
        self._original.close()
        self._key_requests.close()

    def _decoded(self, image: Image, timestamp: int) -> None:
        self._metrics.frames_in.inc()
        self._smoother.add(image, timestamp, watched=bool(self._smooth.viewers))
        self._original.show(image, timestamp)
