"""A stream's video path: it is forwarded as it came, or decoded and sent through the pipeline."""

from dataclasses import replace

from confvfi.media.frames import Image
from confvfi.pipeline.controls import Mode
from confvfi.pipeline.core import Pipeline
from confvfi.timeline import Reason, Slot
from confvfi.workers.stream import PoolStream
from confvfi_server.codecs.decoder import Decoder
from confvfi_server.common.frames import Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.driver import Driver
from confvfi_server.stream.egress.channel import Channel
from confvfi_server.stream.stats import Stats
from confvfi_server.stream.sync.delay_line import DelayLine
from confvfi_server.stream.upstream import Upstream


class VideoPath:
    """Takes the publisher's encoded frames, and feeds both channels. It is its pipeline's sink."""

    def __init__(
        self,
        upstream: Upstream,
        pipeline: Pipeline[Image],
        worker: PoolStream,
        smooth: Channel,
        original: Channel,
    ) -> None:
        metrics = upstream.metrics
        self.driver = Driver(pipeline, worker, self)
        self.stats = Stats(metrics, pipeline.timeline)
        self.shed = False  # set while the host is short of CPU: nothing is filled, or even decoded
        self._pipeline, self._timeline = pipeline, pipeline.timeline
        self._smooth, self._original = smooth, original
        self._forwarded = DelayLine(smooth.forward)
        self._decoder = Decoder(
            upstream.codec, metrics, self._decoded, upstream.request_key_frame, upstream.disconnect
        )
        self._stale = False
        self._suspend()

    def add(self, frame: Encoded) -> None:
        self.refresh()
        due = self._timeline.stamp(frame.timestamp, now())
        self._forwarded.add(replace(frame, timestamp=due), min(due - now(), self._timeline.delay))
        self._original.forward(frame)
        self._decoder.paused = self.shed and not (self._smooth.encodes or self._original.encodes)
        self._decoder.add(frame)

    def show(self, slot: Slot[Image], image: Image | None) -> None:
        self.stats.note_slot(slot, now())
        if image is not None:
            self._smooth.show(image, slot.time)

    def refresh(self) -> None:
        mode, undecodable = self._pipeline.mode, self._decoder.undecodable
        # Frames that are sent out of order cannot be given rising timestamps.
        self._smooth.set_direct(
            (self._timeline.direct or undecodable) and not self._decoder.reorders
        )
        self.stats.note_mode(Mode.FORWARDING if undecodable and mode is Mode.FILLING else mode)

    def close(self) -> None:
        self._decoder.close()
        self.driver.close()
        self._forwarded.close()

    def _decoded(self, image: Image, timestamp: int) -> None:
        arrived = now()
        self._original.show(image, timestamp)
        self._stale |= image.stale
        self._suspend()
        taken = self.driver.push(image, timestamp, arrived)
        self.stats.note_frame(image, arrived, repeat=not taken)
        self._stale = image.stale  # only now, or a stale picture could be filled from

    def _suspend(self) -> None:
        overload = Reason.OVERLOAD if self.shed or self._stale else None
        self._pipeline.suspend(overload if self._smooth.viewers else Reason.UNWATCHED)
