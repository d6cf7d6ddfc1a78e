"""The newest real frames since the last break, from which new pictures are made."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic

from confvfi.timeline.slots import H

FURTHEST_PREDICTION = 3  # as `t`; models are trained this far
KEPT = 8  # enough to predict 200 ms ahead at 60 fps


@dataclass(frozen=True)
class SourceFrame(Generic[H]):
    frame: H
    time: int  # by its timestamp
    place: int  # of its slot, which on a grid differs a little


@dataclass(frozen=True)
class RenderRequest(Generic[H]):
    before: H
    after: H
    t: float
    earlier: tuple[H, float] | None = None


class Scene(Generic[H]):
    def __init__(self) -> None:
        self._frames: deque[SourceFrame[H]] = deque(maxlen=KEPT)

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def newest(self) -> SourceFrame[H]:
        return self._frames[-1]

    def add(self, frame: SourceFrame[H], *, discontinuity: bool) -> None:
        if discontinuity:
            self._frames.clear()
        self._frames.append(frame)

    def swap(self, frames: Sequence[H]) -> None:
        """Keep only the newest few, with these in their places."""
        pairs = list(zip(reversed(self._frames), reversed(frames), strict=False))
        self._frames.clear()
        self._frames.extendleft(replace(old, frame=frame) for old, frame in pairs)

    def between(self, after: SourceFrame[H], place: int) -> RenderRequest[H]:
        """For a slot between the newest frame and one that is about to be added."""
        t = (place - self.newest.place) / (after.place - self.newest.place)
        return self._request(len(self) - 1, after, t)

    def beyond(self, place: int) -> RenderRequest[H] | None:
        """For a slot past the newest frame. The further it is, the wider the frames are spaced."""
        for index in reversed(range(len(self) - 1)):
            t = 1 + (place - self.newest.place) / (self.newest.time - self._frames[index].time)
            if t < FURTHEST_PREDICTION + 0.1:
                return self._request(index, self.newest, min(t, FURTHEST_PREDICTION))
        return None

    def _request(self, index: int, after: SourceFrame[H], t: float) -> RenderRequest[H]:
        before = self._frames[index]
        if index == 0:
            return RenderRequest(before.frame, after.frame, t)
        past = self._frames[index - 1]
        when = (past.time - before.time) / (after.time - before.time)
        return RenderRequest(before.frame, after.frame, t, (past.frame, when))
