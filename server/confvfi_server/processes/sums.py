"""Adds up the metrics of several processes."""

from collections.abc import Iterable
from copy import copy

from prometheus_client import Metric
from prometheus_client.samples import Sample

_OF_THE_FRONT = ("process_start_time_seconds",)


def add_up(*sources: Iterable[Metric]) -> list[Metric]:
    families: dict[str, tuple[Metric, dict[object, Sample]]] = {}
    for family in (family for source in sources for family in source):
        if family.name in families and family.name in _OF_THE_FRONT:
            continue
        _, sums = families.setdefault(family.name, (copy(family), {}))
        for sample in family.samples:
            key = sample.name, *sample.labels.items()
            known = sums.get(key)
            sums[key] = known._replace(value=known.value + sample.value) if known else sample
    for family, sums in families.values():
        family.samples = list(sums.values())
    return [family for family, _ in families.values()]


def lasting(families: Iterable[Metric]) -> list[Metric]:
    """What is kept of a process that has gone, so that no counter falls."""
    return [family for family in families if family.type in ("counter", "histogram")]
