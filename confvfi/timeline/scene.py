"""The newest real frames since the last break, from which new pictures are made."""

from collections import deque
from dataclasses import dataclass
from typing import Generic

from confvfi.timeline.slots import H

FURTHEST_PREDICTION = 3  # as `t`; models are trained this far
_KEPT = 8  # enough to predict 200 ms ahead at 60 fps


@dataclass(frozen=True)
class Anchor(Generic[H]):
    frame: H
    time: int  # by its timestamp
    place: int  # of its slot, which on a grid differs a little


@dataclass(frozen=True)
class Recipe(Generic[H]):
    before: H
    after: H
    t: float
    earlier: tuple[H, float] | None = None


class Scene(Generic[H]):
    def __init__(self) -> None:
        self._anchors: deque[Anchor[H]] = deque(maxlen=_KEPT)

    def __len__(self) -> int:
        return len(self._anchors)

    @property
    def newest(self) -> Anchor[H]:
        return self._anchors[-1]

    def add(self, anchor: Anchor[H], *, apart: bool) -> None:
        if apart:
            self._anchors.clear()
        self._anchors.append(anchor)

    def between(self, after: Anchor[H], place: int) -> Recipe[H]:
        """For a slot between the newest frame and one that is about to be added."""
        t = (place - self.newest.place) / (after.place - self.newest.place)
        return self._recipe(len(self) - 1, after, t)

    def beyond(self, place: int) -> Recipe[H] | None:
        """For a slot past the newest frame. The further it is, the wider the anchors are spaced."""
        for index in reversed(range(len(self) - 1)):
            t = 1 + (place - self.newest.place) / (self.newest.time - self._anchors[index].time)
            if t < FURTHEST_PREDICTION + 0.1:
                return self._recipe(index, self.newest, min(t, FURTHEST_PREDICTION))
        return None

    def _recipe(self, index: int, after: Anchor[H], t: float) -> Recipe[H]:
        before = self._anchors[index]
        if index == 0:
            return Recipe(before.frame, after.frame, t)
        past = self._anchors[index - 1]
        when = (past.time - before.time) / (after.time - before.time)
        return Recipe(before.frame, after.frame, t, (past.frame, when))
