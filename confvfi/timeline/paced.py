"""Hands out a live stream's slots on the caller's clock, behind its delay."""

from confvfi.timeline.delay import Delay
from confvfi.timeline.planner import PREDICT_MS, UNLIMITED, Planner, SlotTiming, equal_parts, fill
from confvfi.timeline.scene import RenderRequest, SourceFrame
from confvfi.timeline.slots import Fill, H, Real, Reason, Slot
from confvfi.timeline.spacing import steps_in_gap
from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS


class PacedPlanner(Planner[H]):
    """Real frames keep their own times, and gaps are cut into equal parts."""

    def __init__(self, fps: float, budget_ms: float) -> None:
        super().__init__(fps, PREDICT_MS)
        self._period = round(self._interval)  # whole ticks will do off a grid, and are quicker
        self._delay = Delay(round(budget_ms * TICKS_PER_MS))
        self._lag = 0  # how far the last real frame was behind its time, after a stall
        self._shown = (0, -UNLIMITED)  # the place and the output time of the last picture
        self._invented = False  # the last picture is not a real one

    def configure(self, fps: float, budget_ms: float, reserve_ms: float = 0) -> None:
        self._period = round(CLOCK_RATE / fps)
        self._delay.limit = round(budget_ms * TICKS_PER_MS)
        self._delay.budget = round((budget_ms - reserve_ms) * TICKS_PER_MS)

    @property
    def delay(self) -> int:
        """Ticks that the stream is held back at present. Its sound must wait as long."""
        return self._delay.added

    @property
    def cut(self) -> int:
        """The ticks of sound that must have been left out so far, to meet lowered budgets."""
        return self._delay.cut

    @property
    def spare(self) -> int:
        return self._delay.longest_wait - self.delay

    def timestamp_shown(self, now: int) -> int | None:
        """The sender's timestamp of the picture that is due now."""
        return self._clock.timestamp_at(now - self._delay.shift)

    def note_cost(self, ticks: int, now: int, *, first: bool = True) -> None:
        """How long a new picture took, and whether it was its gap's first."""
        self._delay.note_cost(ticks, now, first=first)

    @property
    def _grace(self) -> int:
        """How late a new picture may still be sent."""
        return self._period * 2 // 3

    @property
    def _step(self) -> int:
        """From one slot to the next, at the present input rate."""
        cadence = max(self._clock.cadence, self._period)
        return cadence // steps_in_gap(cadence, cadence, self._period)

    def _next_place(self) -> int:
        return self._place + self._step

    def _plan_gap(
        self, after: SourceFrame[H], parts: int, discontinuity: Reason | None, now: int
    ) -> list[Slot[H]]:
        delay = self._delay
        # Predictions may have used up some of the gap's slots.
        steps = round(parts * (after.time - self._place) / (after.time - self._scene.newest.time))
        if discontinuity and steps > 1:
            place = self._next_place()
            return self._hold(discontinuity, steps - 1, self._take(place, place + delay.shift, now))
        slots: list[Slot[H]] = []
        places = equal_parts(self._place, after.time, steps)
        for place, need in zip(places, delay.needs(places, now), strict=True):
            time = place + delay.shift
            if need <= delay.shift + self._grace:
                request, timing = self._scene.between(after, place), self._pace(place, time, now)
                slots.append(fill(request, timing, timing["due"] + self._grace))
            else:
                reason = Reason.DELAY_RISING if need <= delay.ceiling else Reason.OVER_BUDGET
                slots += self._hold(reason, 1, self._take(place, time, now))
        return slots

    def _pass_on(self, real: SourceFrame[H], now: int) -> Real[H]:
        """The slot of a frame that is forwarded, however late it is."""
        time = real.time + self._delay.shift
        self._shown = real.time, time
        due = min(max(time, now), now + self._delay.added)
        return Real(frame=real.frame, **self._take(real.time, time, due))

    def _show(self, real: SourceFrame[H], prediction: H | None, now: int) -> Slot[H]:
        """A real frame, or a picture halfway to it from a `prediction`."""
        time = real.time + self._delay.shift
        ready = now - self._grace if prediction is None else now + self._delay.first_cost
        timing = self._pace(real.time, max(time, ready), now)
        self._lag = timing["time"] - time
        if prediction is not None:
            return self._invent(RenderRequest(prediction, real.frame, 0.5), timing, now)
        self._invented = False
        return Real(frame=real.frame, **timing)

    def _invent(self, request: RenderRequest[H], timing: SlotTiming, now: int) -> Fill[H]:
        self._invented = True
        return fill(request, timing, max(timing["due"], now + self._delay.first_cost) + self._grace)

    def _pace(self, place: int, time: int, now: int) -> SlotTiming:
        """Take a picture's slot. After a stall, pictures catch up at twice their speed."""
        latest = now + self._delay.longest_wait
        last_place, last_time = self._shown
        spaced = last_time + max(place - last_place, 0) // 2
        time = max(time, min(spaced, latest + self._step))
        timing = self._take(place, time, min(time, latest))
        self._shown = place, timing["time"]
        return timing
