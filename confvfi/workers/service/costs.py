"""The cost model: a frame's cost, a stream's rate, and fair shares. Pure: it is handed the time."""

import bisect
import math
from collections import deque
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

MEMORY_SECONDS = 2.0
_MIN_SAMPLES = 8
_MIN_SPAN = 0.25
_STALL_SECONDS = 0.02  # and five times the slow frames: that says little of the next frame


class Estimate(NamedTuple):
    """Seconds for one frame."""

    least: float
    typical: float
    slow: float


class Cost:
    """The busy time of one model at one format. Samples age out, so a slow spell is forgotten."""

    def __init__(self, baseline: float) -> None:
        self.baseline = baseline
        self._samples: deque[tuple[float, float]] = deque(maxlen=256)

    def record(self, now: float, seconds: float) -> None:
        self._samples.append((now, seconds))

    def estimate(self, now: float) -> Estimate:
        recent = [seconds for at, seconds in self._samples if now - at < MEMORY_SECONDS]
        samples = sorted(recent + [self.baseline] * (_MIN_SAMPLES - len(recent)))
        slow = samples[len(samples) * 9 // 10 - 1]
        typical = fmean(samples[: bisect.bisect(samples, max(_STALL_SECONDS, 5 * slow))])
        # With no samples it is optimistic: a job that is never tried could not prove it wrong.
        return Estimate(samples[0] if recent else self.baseline / 2, typical, slow)


class Rate:
    """A meter of events a second, over the last seconds or since the first event."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=1024)
        self._first = math.inf

    def count(self, now: float) -> None:
        self._times.append(now)
        self._first = min(self._first, now)

    def per_second(self, now: float) -> float:
        while self._times and now - self._times[0] >= MEMORY_SECONDS:
            self._times.popleft()
        return len(self._times) / min(max(now - self._first, _MIN_SPAN), MEMORY_SECONDS)


def fair_allowance(claims: Collection[float], capacity: float) -> float:
    """The most of a worker's time that one stream may use.

    Small claims are met in full, and the larger ones share what is left equally.
    """
    left = capacity
    for met, claim in enumerate(sorted(claims)[:-1]):
        if claim > (even := left / (len(claims) - met)):
            return even
        left -= claim
    return left
