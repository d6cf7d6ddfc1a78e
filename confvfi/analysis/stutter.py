"""A hint that a sender repeats frames, cheap enough to take of every picture."""

from collections import deque
from math import inf, sqrt

import cv2

from confvfi.media.picture import Picture
from confvfi.timeline import CLOCK_RATE

_SAMPLED_ROWS = 45
_MIN_JUMP, _JUMP_RATIO = 0.6, 3  # the root mean square of a step, and that over the step before
_JUMPS, _SPAN = 4, CLOCK_RATE * 3 // 2
_PAUSE = 6 * CLOCK_RATE  # between hints, since a starved encoder also moves in fits and starts


class StutterHint:
    """Notices motion that keeps stopping dead. Only `RepeatFilter` can say that it was repeats."""

    def __init__(self) -> None:
        self._last: Picture | None = None
        self._step = inf
        self._jumps: deque[int] = deque(maxlen=_JUMPS)
        self._hinted_at = -_PAUSE

    def notices(self, picture: Picture, now: int) -> bool:
        last, self._last = self._last, picture
        if last is None or (last.y.shape, last.depth) != (picture.y.shape, picture.depth):
            return False
        rows = slice(None, None, max(1, picture.height // _SAMPLED_ROWS))
        after = picture.y[rows]
        before, self._step = self._step, cv2.norm(last.y[rows], after) / sqrt(after.size)
        if self._step <= max(_MIN_JUMP, _JUMP_RATIO * before):
            return False
        self._jumps.append(now)
        often = len(self._jumps) == _JUMPS and now - self._jumps[0] < _SPAN
        if not often or now - self._hinted_at < _PAUSE:
            return False
        self._hinted_at = now
        return True
