"""What live and recorded timelines share: every output slot is handed out once, in order."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Generic, TypedDict

from confvfi.timeline.scene import RenderRequest, Scene
from confvfi.timeline.slots import Fill, H, Hold, Reason, Slot
from confvfi.timeline.source import SourceClock
from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS

MAX_GAP = 600 * TICKS_PER_MS  # too much may have happened in a longer one
PREDICT_MS = 200
UNLIMITED = 2**62


class SlotTiming(TypedDict):
    index: int
    time: int
    due: int


class Planner(ABC, Generic[H]):
    def __init__(self, fps: Fraction | float, predict_ms: float) -> None:
        self._interval = CLOCK_RATE / Fraction(fps)
        self._horizon = round(predict_ms * TICKS_PER_MS)
        self._clock = SourceClock(round(self._interval))
        self._scene: Scene[H] = Scene()
        self._place = 0  # source time of the last slot planned
        self._last = SlotTiming(index=-1, time=-UNLIMITED, due=-UNLIMITED)

    @abstractmethod
    def _next_place(self) -> int: ...

    def _prediction(self) -> RenderRequest[H] | None:
        """How to make the next slot from past frames alone, if it is near enough to them."""
        place = self._next_place()
        if self._scene and 0 < place - self._scene.newest.place <= self._horizon:
            return self._scene.beyond(place)
        return None

    def _take(self, place: int, time: int, due: int) -> SlotTiming:
        """Use up the next slot."""
        self._place = place
        time = max(time, self._last["time"] + 1)
        self._last = SlotTiming(index=self._last["index"] + 1, time=time, due=due)
        return self._last

    def _hold(self, reason: Reason, count: int, timing: SlotTiming) -> list[Slot[H]]:
        hold = Hold(reason=reason, count=count, **timing)
        self._last["index"] += count - 1
        return [hold]


def fill(request: RenderRequest[H], timing: SlotTiming, deadline: int) -> Fill[H]:
    return Fill(**vars(request), **timing, deadline=deadline)


def break_in_time(gap: int, jumped: bool) -> Reason | None:
    return Reason.CLOCK_JUMP if jumped else Reason.LONG_HOLE if gap > MAX_GAP else None


def equal_parts(start: int, end: int, steps: int) -> list[int]:
    """The places that cut a span into `steps` parts."""
    return [start + (end - start) * step // steps for step in range(1, steps)]
