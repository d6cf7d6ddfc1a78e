"""Prometheus metrics. No label takes a stream's name, so the number of series is fixed."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from confvfi.pipeline.controls import Mode
from confvfi.timeline import Gap, Reason
from confvfi.workers.reports import Timing
from confvfi_server.common.records import ProblemCause

_SECONDS = (0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5)
_BATCHES = (1, 2, 3, 4, 6, 8, 12, 16)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

        self.streams = self._gauge("streams", "Streams being published")
        self.viewers = self._gauge("viewers", "Viewers of all streams")
        self.half_open = self._gauge("half_open_sessions", "Sessions yet to connect")
        self.streams_in_mode = self._gauge("streams_in_mode", "Streams by mode", "mode")
        self.shed = self._gauge("shed_streams", "Streams only forwarded, for lack of CPU")
        self.sheds = self._counter("sheds", "Times a stream was shed, for lack of CPU")
        self.frames_in = self._counter("frames_in", "Frames from publishers")
        self.frames_out = self._counter("frames_out", "Frames of smoothed video", "method")
        self.unfilled = self._counter("unfilled_slots", "Slots left without a frame", "reason")
        self.dropped = self._counter("frames_dropped", "Frames lost inside the relay", "stage")
        self.gaps = self._counter("gaps", "Gaps found in publishers' video", "kind")
        self.frozen = self._counter("frozen_seconds", "Time in pauses of over 120 ms", "side")
        self.frame_time = self._counter("frame_time_seconds", "Pictures' time on screen", "side")
        text = "The squares of those times, which give the harmonic frame rate"
        self.frame_time_squared = self._counter("frame_time_squared_seconds", text, "side")
        self.media_bytes = self._counter("media_bytes", "Video and audio payload", "direction")
        self.problems = self._counter("problems", "Times that someone had no picture", "cause")
        self.mode_switches = self._counter("mode_switches", "Times a stream entered a mode", "mode")
        self.key_frame_requests = self._counter("key_frame_requests", "PLIs and the like", "of")
        self.budget_misses = self._counter("budget_misses", "Real frames held past the budget")
        self.packets = self._counter("packets", "Publishers' video packets", "fate")
        self.nacks = self._counter("nacks", "Packets asked for again", "of")
        self.gap_length = self._histogram("gap", "The length of each gap in publishers' video")
        self.added_delay = self._histogram("added_delay", "How long real frames were held back")
        self.inference = self._histogram("inference", "A worker's time for one new frame")
        self.queue = self._histogram("queue", "A frame's wait for its worker")
        text = "Frames in flight with each new frame, itself included"
        self.batch = Histogram("confvfi_batch_size", text, buckets=_BATCHES, registry=self.registry)
        self.encoding = self._histogram("encode", "Time to encode one frame")

        for method in ("real", "interpolated", "predicted"):
            self.frames_out.labels(method)
        for reason in Reason:
            self.unfilled.labels(reason)
        for stage in ("decode", "encode", "send"):
            self.dropped.labels(stage)
        for gap in Gap:
            self.gaps.labels(gap)
        for side in ("input", "output"):
            for counter in (self.frozen, self.frame_time, self.frame_time_squared):
                counter.labels(side)
        for direction in ("in", "out"):
            self.media_bytes.labels(direction)
        for cause in ProblemCause:
            self.problems.labels(cause)
        for mode in Mode:
            self.mode_switches.labels(mode)
        for asked in ("publisher", "encoder"):
            self.key_frame_requests.labels(asked)
        for fate in ("received", "recovered", "lost"):
            self.packets.labels(fate)
        for asked in ("publisher", "relay"):
            self.nacks.labels(asked)

    def note_timing(self, timing: Timing) -> None:
        self.queue.observe(timing.queue_seconds)
        self.batch.observe(timing.batch)
        self.inference.observe(timing.compute_seconds)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"confvfi_{name}", text, labels, registry=self.registry)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"confvfi_{name}", text, labels, registry=self.registry)

    def _histogram(self, name: str, text: str) -> Histogram:
        return Histogram(f"confvfi_{name}_seconds", text, buckets=_SECONDS, registry=self.registry)
