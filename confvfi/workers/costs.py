"""What a frame costs, and how a worker's time is shared. Pure: it is handed the time."""

from collections import deque
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

MEMORY_SECONDS = 2.0
CAPACITY = 0.9  # of a worker's time; a fuller queue makes frames late
_FEWEST_SAMPLES = 8


class Estimate(NamedTuple):
    """Seconds for one frame."""

    least: float
    typical: float
    slow: float


class Cost:
    """One model at one format. Samples age out, so a slow spell is never held against it."""

    def __init__(self, baseline: float) -> None:
        self._baseline = baseline
        self._samples: deque[tuple[float, float]] = deque(maxlen=64)

    def record(self, now: float, seconds: float) -> None:
        self._samples.append((now, seconds))

    def estimate(self, now: float) -> Estimate:
        recent = [seconds for at, seconds in self._samples if now - at < MEMORY_SECONDS]
        # With no news, hope: a job that is never tried could never prove the estimate wrong.
        hope = 1.0 if recent else 0.5
        samples = sorted(recent + [self._baseline] * (_FEWEST_SAMPLES - len(recent)))
        usual = samples[: len(samples) * 9 // 10]  # a lone stall says little of the next frame
        return Estimate(hope * usual[0], fmean(usual), usual[-1])


class Rate:
    """Events a second, lately."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=1024)

    def count(self, now: float) -> None:
        self._times.append(now)

    def per_second(self, now: float) -> float:
        while self._times and now - self._times[0] >= MEMORY_SECONDS:
            self._times.popleft()
        return len(self._times) / MEMORY_SECONDS


def fair_allowance(claims: Collection[float]) -> float:
    """The most of a worker's time that one stream may use.

    Small claims are met in full, and the larger ones share what is left equally.
    """
    left = CAPACITY
    for met, claim in enumerate(sorted(claims)[:-1]):
        if claim > (even := left / (len(claims) - met)):
            return even
        left -= claim
    return left
