"""Collectors of the front's and the workers' metrics, which are read when Prometheus asks."""

from collections.abc import Iterator

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from confvfi_server.control.relay import Relay
from confvfi_server.processes.sums import add_up

_WORKER = ["worker", "device"]


class Telemetry(Collector):
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        relay.metrics.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        relay = self._relay
        yield _gauge("draining", "1 once the relay has been told to stop", relay.draining)
        yield _gauge("stream_limit", "The most streams allowed", relay.settings.max_streams)
        hosts = relay.hosts
        yield _gauge("media_processes", "Those that carry streams", sum(host.up for host in hosts))
        restarts = sum(host.restarts for host in hosts)
        yield CounterMetricFamily("confvfi_media_restarts", "Media processes replaced", restarts)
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
        for supervisor in self._relay.pool.workers:
            ready, worker = supervisor.ready, supervisor.status()
            values = (ready, worker.load, worker.queued, worker.gpu_memory_bytes, worker.restarts)
            for family, value in zip(families, values, strict=True):
                family.add_metric([str(worker.index), worker.device], value)
        yield from families


class Totals(Collector):
    """The front's metrics with those of the media processes added, as they last reported them."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def collect(self) -> list[Metric]:
        relay = self._relay
        own = relay.metrics.registry.collect()
        return add_up(own, *(host.metrics for host in relay.hosts))


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"confvfi_{name}", text, value)
