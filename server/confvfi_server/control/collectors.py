"""Collectors of the front's and the workers' metrics, which are read when Prometheus asks."""

from collections.abc import Iterator
from contextlib import suppress

import psutil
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
            "memory_bytes": "Its resident memory",
        }
        counters = {
            "cpu_seconds": "The CPU time of its process",
            "restarts": "Times it was replaced",
        }
        families: list[GaugeMetricFamily | CounterMetricFamily] = [
            GaugeMetricFamily(f"confvfi_worker_{name}", text, labels=_WORKER)
            for name, text in gauges.items()
        ]
        families += [
            CounterMetricFamily(f"confvfi_worker_{name}", text, labels=_WORKER)
            for name, text in counters.items()
        ]
        for supervisor in self._relay.pool.workers:
            worker = supervisor.status()
            values: tuple[float, ...]
            values = (supervisor.ready, worker.load, worker.queued, worker.gpu_memory_bytes)
            values += (*_usage(worker.pid), worker.restarts)
            for family, value in zip(families, values, strict=True):
                family.add_metric([str(worker.index), worker.device], value)
        yield from families


class MergedMetrics(Collector):
    """The front's metrics with those of the media processes added, as they last reported them."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def collect(self) -> list[Metric]:
        relay = self._relay
        own = relay.metrics.registry.collect()
        return add_up(own, *(host.metrics for host in relay.hosts))


def _usage(pid: int | None) -> tuple[int, float]:
    """A process's resident bytes and CPU seconds."""
    if pid:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            return process.memory_info().rss, sum(process.cpu_times()[:2])
    return 0, 0.0


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"confvfi_{name}", text, value)
