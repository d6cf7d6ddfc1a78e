"""Plans every output slot of one stream from its real frames."""

from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypedDict

from confvfi.timeline.delay import Delay
from confvfi.timeline.slots import Fill, H, Hold, Real, Reason, Slot
from confvfi.timeline.source import SourceClock
from confvfi.timeline.spacing import GRID_SLACK, steps_in_gap, steps_on_grid
from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS

MAX_GAP = 600 * TICKS_PER_MS  # too much may have happened in a longer one
_MAX_T = 3
_UNLIMITED = 2**62


@dataclass(frozen=True)
class _Anchor(Generic[H]):
    frame: H
    time: int  # by its timestamp
    place: int  # of its slot, which on a grid differs a little


class _Timing(TypedDict):
    index: int
    time: int
    due: int


class Timeline(Generic[H]):
    """Takes real frames and returns slots in output order, each exactly once.

    Live, real frames keep their own times, gaps are cut into equal parts, and the delay adapts.
    With `recorded`, slot `n` lies exactly `n / fps` after the first frame, each frame arrives at
    its own timestamp, pictures cost nothing, and the whole budget is used.
    """

    def __init__(
        self,
        fps: Fraction | float,
        budget_ms: float | None = None,
        *,
        recorded: bool = False,
        predict_ms: float = 0,
    ) -> None:
        self._interval = CLOCK_RATE / Fraction(fps)
        self._recorded = recorded
        self._horizon = round(predict_ms * TICKS_PER_MS)
        self._clock = SourceClock(round(self._interval))
        self._delay = Delay(_UNLIMITED if budget_ms is None else round(budget_ms * TICKS_PER_MS))
        self._grace = round(self._interval * 2 / 3)  # how late a new picture may still be sent
        self._scene: deque[_Anchor[H]] = deque(maxlen=3)  # the newest frames since the last break
        self._place = 0  # source time of the last slot planned
        self._last = _Timing(index=-1, time=-_UNLIMITED, due=-_UNLIMITED)

    @property
    def delay(self) -> int:
        """Ticks that a live stream is held back at present. Its sound must wait as long."""
        return self._delay.added

    @property
    def input_fps(self) -> float:
        return CLOCK_RATE / self._clock.cadence

    def note_cost(self, ticks: int, now: int, *, first: bool = True) -> None:
        """Tell a live timeline how long a new picture took, and whether it was its gap's first."""
        self._delay.note_cost(ticks, now, first=first)

    def push(
        self, frame: H, timestamp: int, now: int = 0, *, apart: Reason | None = None
    ) -> list[Slot[H]]:
        """Plan up to a new real frame. `apart` says why nothing may lie between it and the last.

        Timestamps are in ticks; live ones may wrap at 32 bits. Recordings need no `now`.
        """
        if self._recorded:
            jumped = self._clock.read_recorded(timestamp)
            now = self._clock.time
        else:
            jumped = self._clock.read_live(timestamp, now)
            self._delay.note_arrival(self._clock.time, now)
        time = self._clock.time
        if not self._scene:
            self._scene.append(_Anchor(frame, time, time))
            return [Real(frame=frame, **self._take(time, now))]
        gap = time - self._scene[-1].time
        if gap == 0:
            return []
        slots = self.advance(now - 1) if self._recorded else []
        if jumped or gap > MAX_GAP:
            apart = apart or (Reason.CLOCK_JUMP if jumped else Reason.LONG_HOLE)
        steps, place = self._find_slot(time, gap)
        after = _Anchor(frame, time, place)
        slots += self._plan_gap(after, steps, apart, now)
        if steps:
            slots.append(Real(frame=frame, **self._take(place, now)))
        if apart:
            self._scene.clear()
        self._scene.append(after)
        return slots

    @property
    def next_deadline(self) -> int | None:
        """When `advance` will next predict a slot, unless a real frame comes first."""
        place = self._next_place()
        if self._predicted_t(place) is None:
            return None
        if self._recorded:
            return place + max(self._delay.budget, round(GRID_SLACK * self._interval))
        return place + self._delay.shift + self._grace // 2 - self._delay.first_cost

    def advance(self, now: int) -> list[Slot[H]]:
        """Predict the slots that can wait no longer."""
        slots: list[Slot[H]] = []
        while (deadline := self.next_deadline) is not None and deadline <= now:
            place = self._next_place()
            t = self._predicted_t(place)
            assert t is not None
            slots.append(self._fill(list(self._scene), t, place, now))
        return slots

    def finish(self, last_duration: int) -> list[Slot[H]]:
        """Pad a recording to its length, given the ticks that its last frame lasts."""
        count = round((self._clock.time + last_duration) / self._interval) - self._last["index"] - 1
        if count <= 0 or not self._scene:
            return []
        return [self._hold(Reason.END, self._next_place(), count, self._clock.time)]

    def _find_slot(self, time: int, gap: int) -> tuple[int, int]:
        cadence, index = self._clock.cadence, self._last["index"]
        if not self._recorded:
            return steps_in_gap(time - self._place, cadence, self._interval), time
        steps = steps_on_grid(time, gap, cadence, index, self._interval)
        return steps, round((index + steps) * self._interval) if steps else time

    def _plan_gap(
        self, after: _Anchor[H], steps: int, apart: Reason | None, now: int
    ) -> list[Slot[H]]:
        before, start = self._scene[-1], self._place
        missing = 0 if apart else steps - 1
        places = [start + (after.place - start) * step // steps for step in range(1, missing + 1)]
        if self._recorded:
            needs = [now - place for place in places]
            reach = self._delay.budget + TICKS_PER_MS  # containers round times to a millisecond
        else:
            needs = self._live_needs(places, now)
            affordable = [need for need in needs if need <= self._delay.ceiling]
            self._delay.follow(max(affordable, default=None), after.time - before.time, now)
            reach = self._delay.shift + self._grace
        if apart and steps > 1:
            return [self._hold(apart, self._next_place(), steps - 1, now)]
        slots: list[Slot[H]] = []
        for place, need in zip(places, needs, strict=True):
            if need <= reach:
                t = (place - before.place) / (after.place - before.place)
                slots.append(self._fill([*self._scene, after], t, place, now))
            else:
                rising = not self._recorded and need <= self._delay.ceiling
                reason = Reason.DELAY_RISING if rising else Reason.OVER_BUDGET
                slots.append(self._hold(reason, place, 1, now))
        return slots

    def _live_needs(self, places: list[int], now: int) -> list[int]:
        """The shift that each slot needs, when those within the budget are made one by one."""
        cost, start, needs = self._delay.first_cost, now, []
        for place in places:
            needs.append(start + cost - place)
            if needs[-1] <= self._delay.ceiling:
                start, cost = start + cost, self._delay.further_cost
        return needs

    def _next_place(self) -> int:
        if self._recorded:
            return round((self._last["index"] + 1) * self._interval)
        return self._place + round(self._interval)

    def _predicted_t(self, place: int) -> float | None:
        if len(self._scene) < 2 or not 0 < place - self._scene[-1].place <= self._horizon:
            return None
        before, after = self._scene[-2], self._scene[-1]
        t = 1 + (place - after.place) / (after.time - before.time)
        return min(t, _MAX_T) if t < _MAX_T + 0.1 else None

    def _fill(self, anchors: list[_Anchor[H]], t: float, place: int, now: int) -> Fill[H]:
        *past, before, after = anchors
        span = after.time - before.time
        timing = self._take(place, now)
        return Fill(
            before=before.frame,
            after=after.frame,
            t=t,
            earlier=(past[-1].frame, (past[-1].time - before.time) / span) if past else None,
            deadline=timing["due"] + self._grace,
            **timing,
        )

    def _hold(self, reason: Reason, place: int, count: int, now: int) -> Hold:
        hold = Hold(reason=reason, count=count, **self._take(place, now))
        self._last["index"] += count - 1
        return hold

    def _take(self, place: int, now: int) -> _Timing:
        """Use up the next slot."""
        self._place = place
        time = place if self._recorded else place + self._delay.shift
        self._last = _Timing(
            index=self._last["index"] + 1,
            time=max(time, self._last["time"] + 1),
            due=now if self._recorded else min(time, now + self._delay.budget),
        )
        return self._last
