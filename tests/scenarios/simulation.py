"""A live call in simulated time: the timeline, its pacer and one worker."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass, field

from confvfi.timeline import TICKS_PER_MS, Fill, Hold, Pacer, Real, Reason, Timeline


@dataclass(frozen=True, eq=False)
class Frame:
    captured: float  # ms on the sender's clock
    arrives: float  # ms on ours
    apart: Reason | None = None


def steady(fps, seconds, start=0):
    """Frames that take 20 ms to arrive."""
    times = (1000 * (start + index / fps) for index in range(round(seconds * fps)))
    return [Frame(time, time + 20) for time in times]


def ticks(ms):
    return round(ms * TICKS_PER_MS)


@dataclass
class Call:
    released: list = field(default_factory=list)  # (ms, slot)
    delays: list = field(default_factory=list)  # (ms, added ms) after each real frame

    def slots(self, kind, after=0, before=float("inf")):
        return [s for at, s in self.released if isinstance(s, kind) and after <= at < before]

    def fps(self, after, before):
        return 1000 * len(self.slots((Real, Fill), after, before)) / (before - after)

    def pauses(self, after=0):
        """The ms between pictures, by the timestamps that a viewer plays them at."""
        shown = [slot.time / TICKS_PER_MS for slot in self.slots((Real, Fill), after)]
        return [later - earlier for earlier, later in itertools.pairwise(shown)]

    def waits(self, after=0):
        """How long each real frame was held back."""
        reals = [(at, slot) for at, slot in self.released if isinstance(slot, Real)]
        return [at - slot.frame.arrives for at, slot in reals if at >= after]

    def unfilled(self, after=0):
        reasons = Counter()
        for hold in self.slots(Hold, after):
            reasons[hold.reason] += hold.count
        return reasons


def simulate(frames, *, fps=30, budget_ms=150, predict_ms=0, cost=lambda ms: 10, rtp_origin=0):
    """`cost` gives the worker's ms for one picture asked for at a given time."""
    timeline, pacer, call = Timeline(fps, budget_ms, predict_ms=predict_ms), Pacer(), Call()
    order = itertools.count()
    events = [(ticks(frame.arrives), next(order), frame, None) for frame in frames]
    heapq.heapify(events)
    now = worker_free = 0
    while True:
        wakes = [pacer.next_deadline, timeline.next_deadline, events[0][0] if events else None]
        if all(wake is None for wake in wakes):
            return call
        now = max(now, min(wake for wake in wakes if wake is not None))
        planned = []
        if events and events[0][0] <= now:
            _, _, subject, took = heapq.heappop(events)
            if isinstance(subject, Frame):
                timestamp = (rtp_origin + ticks(subject.captured)) % 2**32
                planned = timeline.push(subject, timestamp, now, apart=subject.apart)
                call.delays.append((now / TICKS_PER_MS, timeline.delay / TICKS_PER_MS))
            else:
                pacer.deliver(subject, "made")
                timeline.note_cost(took, now)
        for slot in planned + timeline.advance(now):
            pacer.add(slot)
            if isinstance(slot, Fill) and worker_free < slot.deadline:
                took = ticks(cost(now / TICKS_PER_MS))
                worker_free = max(worker_free, now) + took
                heapq.heappush(events, (worker_free, next(order), slot, took))
        call.released += [(now / TICKS_PER_MS, slot) for slot, _ in pacer.release(now)]
