"""A sliding window of samples."""

from collections import deque

from confvfi.timeline.ticks import CLOCK_RATE

_MAX_SAMPLES = 512


class SlidingWindow:
    """The samples of the last few seconds."""

    def __init__(self, seconds: float) -> None:
        self._span = seconds * CLOCK_RATE
        self._samples: deque[tuple[int, int]] = deque(maxlen=_MAX_SAMPLES)

    def add(self, value: int, now: int) -> None:
        self._samples.append((now, value))

    def values(self, now: int) -> list[int]:
        while self._samples and self._samples[0][0] < now - self._span:
            self._samples.popleft()
        return [value for _, value in self._samples]

    def quantile(self, share: float, now: int, default: int) -> int:
        values = sorted(self.values(now))
        return values[int(share * len(values))] if values else default

    def spread(self, now: int) -> int:
        """The time from the oldest sample to the newest."""
        return self._samples[-1][0] - self._samples[0][0] if self.values(now) else 0
