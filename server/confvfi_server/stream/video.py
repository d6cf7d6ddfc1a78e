"""A stream's video path: it is forwarded as it came, or decoded and sent through the pipeline."""

from dataclasses import replace

from confvfi.media.frames import Image
from confvfi.pipeline.core import Pipeline
from confvfi.timeline import Fill, Reason, Slot
from confvfi.workers.stream import PoolStream
from confvfi_server.codecs.work_queue import contained
from confvfi_server.common.frames import Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.decode_scheduler import DecodeScheduler
from confvfi_server.stream.driver import Driver
from confvfi_server.stream.egress.channel import Channel
from confvfi_server.stream.encode_tracker import EncodeTracker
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
        self.driver = Driver(pipeline, worker, self)
        self.stats = Stats(upstream.metrics, pipeline.timeline)
        self.shed = False  # set while the host is short of CPU: nothing is filled, or even decoded
        self._upstream = upstream
        self._pipeline, self._timeline = pipeline, pipeline.timeline
        self._smooth, self._original = smooth, original
        self._forwarded = DelayLine(smooth.forward)
        self._decoding = DecodeScheduler(upstream, self.driver, self.stats, original)
        self._encoding = EncodeTracker(self.stats, pipeline.pace)
        smooth.on_encoded = self._encoding.note_sent
        self._suspend()

    def add(self, frame: Encoded) -> None:
        with contained(self._upstream.disconnect):
            self._suspend()
            self._route()
            time = now()
            due = self._timeline.stamp(frame.timestamp, time)
            self._forwarded.add(
                replace(frame, timestamp=due), min(due - time, self._timeline.delay)
            )
            self._original.forward(frame)
            self._decoding.encoding = self._smooth.encodes or self._original.encodes
            self._decoding.add(frame)

    def show(self, slot: Slot[Image], image: Image | None) -> None:
        if isinstance(slot, Fill):  # a stall's first needs an encoder, and comes before `refresh`
            self._route()
        if image is None or self._smooth.forwards:
            self.stats.note_slot(slot, now())
        elif not image.stale:
            self._encoding.add(slot)
        if image is not None:
            self._smooth.show(image, slot.time)

    def refresh(self) -> None:
        self._route()
        self.stats.note_mode(self._pipeline.mode)
        self._decoding.refresh()

    def close(self) -> None:
        self._decoding.decoder.close()
        self.driver.close()
        self._forwarded.close()

    def _route(self) -> None:
        # Frames that are sent out of order cannot be given rising timestamps.
        self._smooth.set_direct(self._timeline.direct and not self._decoding.decoder.reorders)

    def _suspend(self) -> None:
        reason = Reason.OVERLOAD if self.shed else None
        if self._decoding.decoder.undecodable:
            reason = Reason.UNDECODABLE
        self._pipeline.suspend(reason if self._smooth.watched else Reason.UNWATCHED)
