"""A live call in simulated time: the pipeline that ships, with scripted frames and worker."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass, field, replace

from confvfi.pipeline.controls import Controls
from confvfi.pipeline.core import Pipeline
from confvfi.pipeline.ports import Seen
from confvfi.timeline import TICKS_PER_MS, Fill, Hold, Real, Reason


@dataclass(frozen=True, eq=False)
class Frame:
    captured: float  # ms on the sender's clock
    arrives: float  # ms on ours
    discontinuity: Reason | None = None


def steady(fps, seconds, start=0):
    """Frames that take 20 ms to arrive."""
    times = (1000 * (start + index / fps) for index in range(round(seconds * fps)))
    return [Frame(time, time + 20) for time in times]


def stalled(frames, at, ms):
    """Frames due in a stall arrive together at its end, as after a retransmission."""
    return [replace(f, arrives=at + ms) if at <= f.arrives < at + ms else f for f in frames]


def frozen(times, longer_than=70):
    return sum(b - a for a, b in itertools.pairwise(times) if b - a > longer_than)


def ticks(ms):
    return round(ms * TICKS_PER_MS)


@dataclass
class Call:
    released: list = field(default_factory=list)  # (ms, slot)
    delays: list = field(default_factory=list)  # (ms, added ms) after each real frame
    switches: list = field(default_factory=list)  # ms: to filling, back to forwarding, and so on
    resting: list = field(default_factory=list)  # real frames put back up after a long silence
    gaps: Counter = field(default_factory=Counter)

    def delay_at(self, ms):
        return next(delay for at, delay in self.delays if at >= ms)

    def predicted(self, after=0, before=float("inf")):
        return [fill for fill in self.slots(Fill, after, before) if fill.predicted]

    def frozen(self, longer_than=70):
        """The ms spent in pauses between pictures, by when they are sent."""
        return frozen([at for at, slot in self.released if not isinstance(slot, Hold)], longer_than)

    def slots(self, kind, after=0, before=float("inf")):
        return [s for at, s in self.released if isinstance(s, kind) and after <= at < before]

    def fps(self, after, before):
        return 1000 * len(self.slots((Real, Fill), after, before)) / (before - after)

    def pauses(self, after=0, before=float("inf")):
        """The ms between pictures, by the timestamps that a viewer plays them at."""
        shown = [slot.time / TICKS_PER_MS for slot in self.slots((Real, Fill), after, before)]
        return [later - earlier for earlier, later in itertools.pairwise(shown)]

    def first_showings(self):
        """Each real frame's slot in the flow of the call, and when it left."""
        real = ((at, slot) for at, slot in self.released if isinstance(slot, Real))
        return {slot: at for at, slot in real if slot not in self.resting}

    def waits(self, after=0):
        """How long each real frame was held back."""
        return [
            at - slot.frame.arrives for slot, at in self.first_showings().items() if at >= after
        ]

    def unfilled(self, after=0):
        reasons = Counter()
        for hold in self.slots(Hold, after):
            reasons[hold.reason] += hold.count
        return reasons


class Script:
    """The analysis of scripted frames, which say for themselves what they are."""

    sees_screen = False

    def inspect(self, frame, timestamp, now):
        return False, frame.discontinuity


class Worker:
    """Makes one picture at a time, and like the pool answers every job by its deadline."""

    def __init__(self, cost):
        self.cost, self.free_at, self.expected = cost, 0, 0

    def answer(self, job, now):
        if (ms := self.cost(now / TICKS_PER_MS)) is None:
            return now, Reason.WARMING_UP
        self.expected = ticks(ms)
        if self.free_at < job.deadline:
            self.free_at = max(self.free_at, now) + self.expected
            if self.free_at <= job.deadline:
                return self.free_at, "made"
        return job.deadline, Reason.LATE


def simulate(
    frames,
    *,
    fps=30,
    budget_ms=150,
    cost=lambda ms: 10,
    rtp_origin=0,
    change=None,
    linger=False,
    pause=(0, 0),
):
    """`cost` gives the worker's ms for one picture asked for at a given time, or None.

    `change(ms)` gives the controls to change before each real frame. The call ends with its last
    frame, unless it is to `linger`. The relay does nothing from the start of `pause` to its end.
    """
    pipeline = Pipeline(Controls(fps, budget_ms, "auto"), lambda screen: Script())
    timeline, worker, call, order = pipeline.timeline, Worker(cost), Call(), itertools.count()
    events = [(ticks(frame.arrives), next(order), frame, None) for frame in frames]
    heapq.heapify(events)
    now, shown = 0, set()
    while True:
        wakes = [pipeline.next_deadline, events[0][0] if events else None]
        if wakes == [None, None]:
            return call
        now = max(now, min(wake for wake in wakes if wake is not None))
        if ticks(pause[0]) <= now < ticks(pause[1]):
            now = ticks(pause[1])  # and its timers fire before it reads what has come
        elif events and events[0][0] <= now:
            ms = now / TICKS_PER_MS
            _, _, subject, result = heapq.heappop(events)
            if isinstance(subject, Frame):
                if change:
                    pipeline.configure(replace(pipeline.controls, **change(ms)))
                timestamp = (rtp_origin + ticks(subject.captured)) % 2**32
                pipeline.push(Seen(subject, timestamp, now), now)
                call.delays.append((ms, timeline.delay / TICKS_PER_MS))
                call.gaps.update([timeline.gap[0]] if timeline.gap else [])
                if len(call.delays) == len(frames) and not linger:
                    pipeline.finish()
            else:
                pipeline.complete(subject, result, now, worker.expected)
        jobs, slots = pipeline.poll(now)
        ms = now / TICKS_PER_MS
        for job in jobs:
            at, result = worker.answer(job, now)
            heapq.heappush(events, (at, next(order), job, result))
        if timeline.direct != (len(call.switches) % 2 == 0):
            call.switches.append(ms)
        for slot, _ in slots:
            call.released.append((ms, slot))
            if isinstance(slot, Real):
                call.resting += [slot] if slot.frame in shown else []
                shown.add(slot.frame)
