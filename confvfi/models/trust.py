"""How far one stream's predictions should reach, learnt from how its last ones turned out."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Luma = NDArray[Any]

_FIRST_TRUST = 0.7
_MIN_TRUST = 0.05  # with none, there would be no prediction to learn from
_FULL_AGREEMENT = 0.6  # the correlation at which a prediction is worth its whole reach
_MIN_RATE = 0.1


class PredictionTrust:
    """A share of the model's reach: all of it for a steady pan, next to none in a shaking car.

    When a real frame comes, the change that was predicted is correlated with the one that happened.
    """

    def __init__(self) -> None:
        self._trust, self._rate = _FIRST_TRUST, 0.5
        self._unjudged: tuple[Luma, Luma] | None = None

    def shorten(self, t: float) -> float:
        """The time to ask the model for. A time between two real frames stands."""
        return min(t, 1 + (t - 1) * min(max(self._trust, _MIN_TRUST), 1))

    def note_made(self, newest: Luma, made: Luma, t: float) -> None:
        """`made` was asked for at `t`, where the newest real frame stands at 1."""
        if t > 1:
            self._unjudged = newest, made

    def note_real(self, luma: Luma) -> None:
        if self._unjudged is None:
            return
        start, predicted = map(_thumbnail, self._unjudged)
        self._unjudged = None
        expected, seen = predicted - start, _thumbnail(luma) - start
        # Nothing is learnt from a picture that stood still, in truth or in the prediction.
        if scale := cv2.norm(expected) * cv2.norm(seen):
            agreement = float(np.vdot(expected, seen)) / scale / _FULL_AGREEMENT
            self._trust += self._rate * (min(max(agreement, -0.5), 1.5) - self._trust)
            self._rate = max(self._rate / (1 + self._rate), _MIN_RATE)  # a mean, then a moving one


def _thumbnail(luma: Luma) -> Luma:
    sampled = cv2.resize(luma, (320, 240), interpolation=cv2.INTER_NEAREST).astype(np.float32)
    return cv2.resize(sampled, (80, 60), interpolation=cv2.INTER_AREA)
