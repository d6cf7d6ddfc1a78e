"""Each bridge's state for Prometheus. Its series go when it does."""

from collections import Counter
from collections.abc import Iterable, Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.progress import Cause, State

_TOTALS = {
    "watched_s": ("watched_seconds", "Video whose timing a bridge has watched"),
    "helped_s": ("helped_seconds", "Watched video that called for a copy"),
    "new_frames": ("new_frames", "Frames that such video lacked"),
}


class BridgeMetrics(Collector):
    def __init__(self, bridges: Iterable[Bridge]) -> None:
        self._bridges = bridges

    def collect(self) -> Iterator[Metric]:
        by_state, by_cause = ["bridge", "kind", "state"], ["bridge", "kind", "cause"]
        states = GaugeMetricFamily(
            "confvfi_bridge_state", "1 for the state that a bridge is in", labels=by_state
        )
        copies = GaugeMetricFamily(
            "confvfi_bridge_copies", "Sources that a bridge follows", labels=by_state
        )
        errors = CounterMetricFamily(
            "confvfi_bridge_errors", "Failed attempts of a bridge", labels=by_cause
        )
        last_errors = GaugeMetricFamily(
            "confvfi_bridge_last_error_timestamp_seconds",
            "When and why a bridge last failed",
            labels=by_cause,
        )
        totals = {
            field: CounterMetricFamily(f"confvfi_bridge_{name}", meaning, labels=by_state[:2])
            for field, (name, meaning) in _TOTALS.items()
        }
        for bridge in list(self._bridges):
            status, labels = bridge.status(), [bridge.name, bridge.config.kind]
            counts = Counter(copy.state for copy in status.copies)
            for state in State:
                states.add_metric([*labels, state], state is status.state)
                copies.add_metric([*labels, state], counts[state])
            for cause in Cause:
                errors.add_metric([*labels, cause], bridge.errors[cause])
            if last := status.last_error:
                last_errors.add_metric([*labels, last.cause], last.at.timestamp())
            sums = bridge.totals()
            for field, total in totals.items():
                total.add_metric(labels, sums[field])
        yield from (states, copies, errors, last_errors, *totals.values())
