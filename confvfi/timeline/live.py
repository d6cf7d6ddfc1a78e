"""Decides what a live stream needs: to be forwarded, held back, interpolated or predicted."""

from collections.abc import Sequence

from confvfi.timeline.arrivals import Arrivals
from confvfi.timeline.gaps import JITTER, Gap, classify
from confvfi.timeline.health import STALL, STALL_BEHIND_DELAY, Health
from confvfi.timeline.paced import PacedPlanner
from confvfi.timeline.planner import break_in_time, equal_parts
from confvfi.timeline.predictions import Predictions
from confvfi.timeline.scene import RenderRequest, SourceFrame
from confvfi.timeline.slots import Fill, H, Real, Reason, Slot
from confvfi.timeline.spacing import steps_in_gap
from confvfi.timeline.ticks import CLOCK_RATE

_SILENCE = CLOCK_RATE  # after this, a made picture gives way to the last real one


class Timeline(PacedPlanner[H]):
    """Slots are timed on the caller's clock. Timestamps may wrap at 32 bits."""

    def __init__(self, fps: float, budget_ms: float) -> None:
        super().__init__(fps, budget_ms)
        self.disabled: Reason | None = None  # why the caller wants nothing made at present
        self.gap: tuple[Gap, int] | None = None  # before the newest frame, and its ticks
        self.arrivals = Arrivals()
        self.blind = False  # some of its frames are stand-ins, from which nothing can be made
        self._as_it_arrives, self._after_delay = Health(), Health()
        self._passed = False  # predictions went further than the newest real frame
        self._predictions: Predictions[H] = Predictions()
        self._expected = 0  # the place of the frame that should follow the last real one shown

    @property
    def direct(self) -> bool:
        """Whether frames may go out as they came, at their `stamp`, with nothing between them."""
        return not (self._filling or self._lag or self._invented)

    @property
    def calm(self) -> bool:
        """Whether it has no use for pictures, as long as the next frame is on time."""
        return self.direct and not (self.delay or self._as_it_arrives.choppy)

    @property
    def cadence(self) -> int:
        return self._clock.cadence

    def stamp(self, timestamp: int, now: int) -> int:
        """The output time of a frame that goes out before it is pushed."""
        return self._clock.peek(timestamp, now) + self._delay.shift if self._scene else now

    def note_made(self, slot: Fill[H], picture: H | None) -> bool:
        """Hand in every fill's picture, or None. Returns whether it is still to be shown."""
        return self._predictions.settle(slot, picture)

    def recall(self, frames: Sequence[H]) -> None:
        """Hand in the last frames of one scene, in place of their stand-ins."""
        self._scene.swap(frames)
        self.blind = False

    def push(
        self,
        frame: H,
        timestamp: int,
        now: int,
        *,
        arrived: int | None = None,
        discontinuity: Reason | None = None,
    ) -> list[Slot[H]]:
        """Plan up to a new real frame. Nothing is made across a `discontinuity`."""
        arrived = now if arrived is None else arrived
        expected = self._clock.peek(timestamp, arrived) + self._delay.fastest
        waited, arrived = self.arrivals.note_frame(expected, arrived), self.arrivals.last
        jumped = self._clock.read_live(timestamp, arrived)
        after = SourceFrame(frame, self._clock.time, self._clock.time)
        self._delay.note_arrival(after.time, arrived)
        self.arrivals.expect(after.time + self._clock.cadence + self._delay.fastest)
        if not self._scene:
            self._scene.add(after, discontinuity=False)
            return [self._real_slot(after, None, now)]
        step = after.time - self._scene.newest.time
        broken = discontinuity or break_in_time(step, jumped) or self.disabled
        idle = Reason.FORWARDING if self.direct else None  # this frame is on its way already
        missing = steps_in_gap(step, self._clock.cadence, self._period) - 1
        kind = classify(step, waited, self._clock.cadence, missing, discontinuity)
        self.gap = (kind, max(step, waited)) if kind else None
        lateness = arrived - after.time - self._delay.fastest
        self._adapt(after, missing, now, lateness)
        slots, reached = [], after.time + self._step // 2
        self._passed = not broken and self._predictions.beyond(reached) is not None
        if not self._passed:  # or the picture would go back
            slots = self._plan_gap(after, missing + 1, broken or idle, now)
            # After a stall, the way back leads through a picture between prediction and truth.
            prediction = self._predictions.beyond(self._expected + 3 * self._step // 2)
            eases = not broken and not any(isinstance(slot, Fill) for slot in slots)
            self._predictions.end(after.time - self._step // 2)
            slots.append(self._real_slot(after, prediction if eases else None, now))
        self._scene.add(after, discontinuity=broken is not None)
        self._as_it_arrives.note_frame(missing, now, stalled=lateness >= STALL)
        self._after_delay.note_frame(missing, now, stalled=lateness - self.delay >= self._stall)
        return slots

    @property
    def next_deadline(self) -> int | None:
        """When `advance` will next return a slot, unless a real frame comes first."""
        if not self._may_predict():
            return self.arrivals.last + _SILENCE if self._invented else None
        if not self._filling:
            return self._stalled_at
        place, cadence, delay = self._next_place(), self._clock.cadence, self._delay
        due = place + delay.shift + self._lag
        expected = self._scene.newest.time + cadence + delay.fastest + self._lag
        expected += self.arrivals.excused
        its_own = place > self._scene.newest.time + cadence - self._step // 2
        if its_own or expected + delay.first_cost <= due + self._grace:  # worth waiting for
            return max(due + self._grace // 2 - delay.first_cost, expected + JITTER)
        return due - delay.first_cost - self._grace // 2  # the cost is only a median

    @property
    def speculation(self) -> tuple[int, RenderRequest[H]] | None:
        """When to start on the picture that a stall would ask for first, and how to make it.

        Forwarding ends only once a stall is certain, and the picture should be ready by then.
        """
        if self._filling or not self._may_predict():
            return None
        overdue = self._stalled_at - self._delay.shift - self._lag - self._next_place()
        request = self._scene.beyond(self._next_place() + overdue // self._step * self._step)
        return (self._stalled_at - (STALL - JITTER), request) if request else None

    def advance(self, now: int) -> list[Slot[H]]:
        """Predict the slots that can wait no longer."""
        slots: list[Slot[H]] = []
        cost = self._delay.first_cost if self._filling else 0  # it was rendered ahead
        while (deadline := self.next_deadline) is not None and deadline <= now:
            request, place = self._may_predict(), self._next_place()
            if request is None:
                self._invented = False
                self._predictions.end(self._scene.newest.time)
                timing = self._take(self._place, now, now)
                return [*slots, Real(frame=self._scene.newest.frame, **timing)]
            if not self._filling:
                self._as_it_arrives.note_trouble(now)
                self._after_delay.note_trouble(now)
            time = place + self._delay.shift + self._lag
            if time + self._step <= now + cost:  # the next one is due by then
                slots += self._hold(Reason.LATE, 1, self._take(place, time, now))
            else:
                slots.append(prediction := self._invent(request, self._pace(place, time, now), now))
                self._predictions.add(prediction, place)
        return slots

    @property
    def _filling(self) -> bool:
        return self._after_delay.choppy and not self.disabled

    @property
    def _stall(self) -> int:
        return STALL_BEHIND_DELAY if self.delay > STALL else STALL

    @property
    def _stalled_at(self) -> int:
        """When a forwarded stream's next frame will be too late to wait for."""
        expected = self._scene.newest.time + self._clock.cadence + self.arrivals.excused
        return expected + self._delay.shift + self._lag + self._stall

    def _may_predict(self) -> RenderRequest[H] | None:
        """Not from a frame that predictions have passed, or real ones might never be shown."""
        if self.disabled or self.blind or self.arrivals.in_hand or self._passed or not self._scene:
            return None
        # A model too slow to keep up would only get in the way of the real frames.
        return self._prediction() if self._delay.first_cost < 1.5 * self._step else None

    def _adapt(self, after: SourceFrame[H], missing: int, now: int, lateness: int) -> None:
        before, delay = self._scene.newest, self._delay
        needs = []
        if not break_in_time(after.time - before.time, jumped=False):
            needs = delay.needs(equal_parts(before.time, after.time, missing + 1), now)
        if lateness > JITTER:
            needs.append(min(now - after.time, delay.ceiling))
        wanted = self._filling or (self._as_it_arrives.choppy and not self.disabled)
        delay.follow(needs, after.time - before.time, now, wanted=wanted)

    def _real_slot(self, real: SourceFrame[H], prediction: H | None, now: int) -> Slot[H]:
        self._expected = real.time + self._clock.cadence
        return self._pass_on(real, now) if self.direct else self._show(real, prediction, now)
