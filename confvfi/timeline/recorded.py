"""Plans the output slots of a recording."""

from fractions import Fraction

from confvfi.timeline.planner import (
    UNLIMITED,
    Planner,
    SlotTiming,
    break_in_time,
    equal_parts,
    fill,
)
from confvfi.timeline.scene import SourceFrame
from confvfi.timeline.slots import H, Real, Reason, Slot
from confvfi.timeline.spacing import GRID_SLACK, steps_on_grid
from confvfi.timeline.ticks import TICKS_PER_MS


class RecordedTimeline(Planner[H]):
    """Slot `n` lies exactly `n / fps` after the first frame.

    Each frame arrives at its own timestamp, pictures cost nothing, and the whole budget is used.
    """

    def __init__(
        self, fps: Fraction | float, budget_ms: float | None = None, *, predict_ms: float = 0
    ) -> None:
        super().__init__(fps, predict_ms)
        self._budget = UNLIMITED if budget_ms is None else round(budget_ms * TICKS_PER_MS)

    def push(
        self, frame: H, timestamp: int, *, discontinuity: Reason | None = None
    ) -> list[Slot[H]]:
        """Plan up to a new real frame. Nothing is made across a `discontinuity`."""
        jumped = self._clock.read_recorded(timestamp)
        time = self._clock.time
        if not self._scene:
            self._scene.add(SourceFrame(frame, time, time), discontinuity=False)
            return [Real(frame=frame, **self._on_grid(time))]
        gap = time - self._scene.newest.time
        if gap == 0:
            return []
        slots = self._predict()
        discontinuity = discontinuity or break_in_time(gap, jumped)
        index = self._last["index"]
        steps = steps_on_grid(time, gap, self._clock.cadence, index, self._interval)
        after = SourceFrame(frame, time, round((index + steps) * self._interval) if steps else time)
        if not discontinuity:
            slots += self._interpolate(after, steps)
        elif steps > 1:
            slots += self._hold(discontinuity, steps - 1, self._on_grid(self._next_place()))
        if steps:
            slots.append(Real(frame=frame, **self._on_grid(after.place)))
        self._scene.add(after, discontinuity=discontinuity is not None)
        return slots

    def finish(self, last_duration: int) -> list[Slot[H]]:
        """Pad the recording to its length, given the ticks that its last frame lasts."""
        count = round((self._clock.time + last_duration) / self._interval) - self._last["index"] - 1
        if count <= 0 or not self._scene:
            return []
        return self._hold(Reason.END, count, self._on_grid(self._next_place()))

    def _predict(self) -> list[Slot[H]]:
        """The slots that could not wait for the frame that has just come."""
        slots: list[Slot[H]] = []
        wait = max(self._budget, round(GRID_SLACK * self._interval))
        while self._next_place() + wait < self._clock.time and (request := self._prediction()):
            slots.append(fill(request, self._on_grid(self._next_place()), UNLIMITED))
        return slots

    def _interpolate(self, after: SourceFrame[H], steps: int) -> list[Slot[H]]:
        slots: list[Slot[H]] = []
        for place in equal_parts(self._place, after.place, steps):
            timing = self._on_grid(place)
            if after.time - place <= self._budget + TICKS_PER_MS:  # containers round to 1 ms
                slots.append(fill(self._scene.between(after, place), timing, UNLIMITED))
            else:
                slots += self._hold(Reason.OVER_BUDGET, 1, timing)
        return slots

    def _next_place(self) -> int:
        return round((self._last["index"] + 1) * self._interval)

    def _on_grid(self, place: int) -> SlotTiming:
        return self._take(place, place, self._clock.time)
