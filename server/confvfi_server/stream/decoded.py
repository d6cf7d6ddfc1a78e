"""A stream whose codecs are someone else's, such as an SFU's SDK."""

from collections.abc import Callable

from confvfi.media.frames import Image
from confvfi.pipeline.controls import Controls
from confvfi.timeline import Reason, Slot
from confvfi.workers.stream import PoolStream
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.timers import now
from confvfi_server.settings import Settings
from confvfi_server.stream.base import BaseStream
from confvfi_server.stream.driver import Driver, live_pipeline
from confvfi_server.stream.stats import Stats


class DecodedStream(BaseStream):
    """Decoded frames in, and paced ones out to `send`. It is its own video path and sink."""

    def __init__(
        self,
        codec: str,
        settings: Settings,
        worker: PoolStream,
        metrics: Metrics,
        send: Callable[[Image, int], None],
    ) -> None:
        self.codec = codec
        self.pipeline = live_pipeline(Controls(settings.fps, settings.budget_ms, settings.model))
        self.driver = Driver(self.pipeline, worker, self)
        self.stats = Stats(metrics, self.pipeline.timeline)
        self.shed = False
        self.video = self
        self.viewers: int | None = None  # None: not known yet, so it fills in readiness
        self._send = send
        self._closed = False

    @property
    def viewer_count(self) -> int:
        return self.viewers or 0

    def add(self, image: Image, timestamp: int) -> None:
        if not self._closed:
            overload, arrived = Reason.OVERLOAD if self.shed else None, now()
            self.pipeline.suspend(Reason.UNWATCHED if self.viewers == 0 else overload)
            taken = self.driver.push(image, timestamp, arrived)
            self.stats.note_frame(image, arrived, repeat=not taken)

    def show(self, slot: Slot[Image], image: Image | None) -> None:
        self.stats.note_slot(slot, now())
        if image is not None:
            self._send(image, slot.time)

    def refresh(self) -> None:
        self.stats.note_mode(self.pipeline.mode)

    def close(self) -> None:
        self._closed = True
        self.driver.close()
