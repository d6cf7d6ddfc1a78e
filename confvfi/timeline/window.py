"""A sliding window of samples."""

from collections import deque

from confvfi.timeline.ticks import CLOCK_RATE

_MAX_SAMPLES = 512


class SlidingWindow:
    """The samples of the last few seconds."""

    def __init__(self, seconds: float) -> None:
        self._span = seconds * CLOCK_RATE
        self._times: deque[int] = deque(maxlen=_MAX_SAMPLES)
        self._values: deque[int] = deque(maxlen=_MAX_SAMPLES)

    def add(self, value: int, now: int) -> None:
        self._times.append(now)
        self._values.append(value)

    def values(self, now: int) -> list[int]:
        oldest = now - self._span
        while self._times and self._times[0] < oldest:
            self._times.popleft()
            self._values.popleft()
        return list(self._values)

    def quantile(self, share: float, now: int, default: int) -> int:
        if not (values := self.values(now)):
            return default
        return sorted(values)[int(share * len(values))] if share else min(values)

    def spread(self, now: int) -> int:
        """The time from the oldest sample to the newest."""
        return self._times[-1] - self._times[0] if self.values(now) else 0
