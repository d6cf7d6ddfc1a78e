"""Metrics of the workers and sessions, read when Prometheus asks."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import disable_created_metrics
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from confvfi.workers.reports import Timing, WorkerState
from confvfi_server.metrics import seconds_histogram
from confvfi_server.relay import Relay
from confvfi_server.status import Mode

_WORKER = ["worker", "device"]

disable_created_metrics()  # type: ignore[no-untyped-call]


class Telemetry(Collector):
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        registry = relay.metrics.registry
        self._queue = seconds_histogram(registry, "queue", "A frame's wait for its worker")
        relay.pool.on_timing = self._note
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        relay = self._relay
        yield _gauge("draining", "1 once the relay has been told to stop", relay.draining)
        yield _gauge("stream_limit", "The most streams allowed", relay.settings.max_streams)
        yield _gauge("half_open_sessions", "Sessions yet to connect", relay.sessions.half_open)
        modes = Counter(entry.stream.status().mode for entry in relay.streams.values())
        by_mode = GaugeMetricFamily("confvfi_streams_in_mode", "Streams by mode", labels=["mode"])
        for mode in Mode:
            by_mode.add_metric([mode.value], modes[mode])
        yield by_mode
        yield from self._workers()

    def _workers(self) -> Iterator[Metric]:
        gauges = {
            "ready": "1 while it can make frames",
            "load_ratio": "The part of its time that its streams use",
            "queued_frames": "Frames that wait for it",
            "gpu_memory_bytes": "GPU memory that it holds",
        }
        families: list[GaugeMetricFamily | CounterMetricFamily] = [
            GaugeMetricFamily(f"confvfi_worker_{name}", text, labels=_WORKER)
            for name, text in gauges.items()
        ]
        families.append(
            CounterMetricFamily("confvfi_worker_restarts", "Times it was replaced", labels=_WORKER)
        )
        for worker in self._relay.pool.status():
            ready = worker.state is WorkerState.READY
            values = (ready, worker.load, worker.queued, worker.gpu_memory_bytes, worker.restarts)
            for family, value in zip(families, values, strict=True):
                family.add_metric([str(worker.index), worker.device], value)
        yield from families

    def _note(self, timing: Timing) -> None:
        self._queue.observe(timing.queue_seconds)
        self._relay.metrics.inference.observe(timing.compute_seconds)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"confvfi_{name}", text, value)
