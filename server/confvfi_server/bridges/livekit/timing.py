"""A camera's timing, told from the statistics of its smallest layer. Pure: it is handed the time.

The SDK decodes all that it receives, and a frame costs as much again to hand to Python. So a
healthy camera is received at its smallest, and only its statistics are read. But senders cap that
layer's rate: browsers at 20 fps, and other SDKs at 15.
"""

import math
from dataclasses import dataclass

from confvfi.backoff import Backoff

_HEALTHY_GAP = 0.06  # 20 fps, with room for jitter
_CAPPED_GAP = 0.08  # likewise 15 fps
_STALL = 0.15
_DOUBTS = 2  # readings in a row, before the largest layer is asked for
_SWITCH_SECONDS = 2  # the longest wait for it
_SHORTEST_TRUST, _LONGEST_TRUST = 30.0, 480.0


@dataclass(frozen=True)
class Reading:
    """A receiver's running totals of the gaps between frames, in seconds."""

    frames: int = 0
    gaps: float = 0
    squared_gaps: float = 0
    height: int = 0  # of the newest frame


class Timing:
    """Turns readings into the gaps of the camera itself."""

    def __init__(self, fps: float, *, layered: bool) -> None:
        self.needs_top_layer = True  # a subscription starts there, and each switch is slow
        self.slow = True  # at the last reading
        self._interval, self._layered = 1 / fps, layered
        self._last = Reading(frames=1)  # the first frame follows no gap
        self._doubts = 0
        self._trust = Backoff(_SHORTEST_TRUST, _LONGEST_TRUST)
        self._trusted_until = self._switched_by = 0.0
        self._smallest = 0  # that layer's height, while its rate is in doubt

    def gaps(self, reading: Reading, now: float) -> list[float]:
        """Those since the last reading. Healthy time is given as frames at the full rate."""
        last, self._last = self._last, reading if reading.frames else self._last
        if reading.frames <= last.frames:
            self.slow &= not reading.frames
            return []
        count, span = reading.frames - last.frames, reading.gaps - last.gaps
        # The longest gap, if all the others were equal.
        spread = max(0, reading.squared_gaps - last.squared_gaps - span**2 / count)
        longest = span / count + math.sqrt(spread * (count - 1) / count)
        stalls = [longest] if longest > max(_STALL, 1.5 * span / count) else []
        count, span = count - len(stalls), span - sum(stalls)
        self.slow = self._is_slow(span / count, reading.height, now)
        if not self.slow:
            count = math.ceil(span / self._interval)
        return stalls + [span / count for _ in range(count)]

    def _is_slow(self, gap: float, height: int, now: float) -> bool:
        doubtful = self._layered and _HEALTHY_GAP < gap <= _CAPPED_GAP
        if self.needs_top_layer and (height > self._smallest or now >= self._switched_by):
            self.needs_top_layer, self._doubts = gap > _HEALTHY_GAP, 0
            if self._smallest and not self.needs_top_layer:
                self._trusted_until = now + self._trust.wait
                self._trust.double()
            self._smallest = 0
            return self.needs_top_layer
        self._doubts = self._doubts + 1 if doubtful and now >= self._trusted_until else 0
        if self._doubts == _DOUBTS:
            self.needs_top_layer = True
            self._smallest, self._switched_by = height, now + _SWITCH_SECONDS
        return gap > _HEALTHY_GAP and not doubtful
