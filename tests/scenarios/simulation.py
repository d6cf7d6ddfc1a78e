"""A live call in simulated time: the timeline, its pacer and one worker."""

import heapq
import itertools
from collections import Counter
from dataclasses import dataclass, field, replace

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


def simulate(
    frames,
    *,
    fps=30,
    budget_ms=150,
    predict_ms=200,
    cost=lambda ms: 10,
    rtp_origin=0,
    change=None,
    linger=False,
):
    """`cost` gives the worker's ms for one picture asked for at a given time, or None.

    `change(timeline, ms)` is called before each real frame. The call ends with its last frame,
    unless it is to `linger`.
    """
    timeline, pacer, call = Timeline(fps, budget_ms, predict_ms=predict_ms), Pacer(), Call()
    order = itertools.count()
    events = [(ticks(frame.arrives), next(order), frame, None) for frame in frames]
    heapq.heapify(events)
    now = worker_free = 0
    while True:
        live = linger or len(call.delays) < len(frames)
        wakes = [pacer.next_deadline, events[0][0] if events else None]
        wakes.append(timeline.next_deadline if live else None)
        if all(wake is None for wake in wakes):
            return call
        now = max(now, min(wake for wake in wakes if wake is not None))
        planned = []
        if events and events[0][0] <= now:
            _, _, subject, took = heapq.heappop(events)
            if isinstance(subject, Frame):
                if change:
                    change(timeline, now / TICKS_PER_MS)
                timestamp = (rtp_origin + ticks(subject.captured)) % 2**32
                planned = timeline.push(subject, timestamp, now, apart=subject.apart)
                call.delays.append((now / TICKS_PER_MS, timeline.delay / TICKS_PER_MS))
                call.gaps.update([timeline.gap[0]] if timeline.gap else [])
            else:
                wanted = timeline.note_made(subject, "made" if pacer.awaits(subject) else None)
                pacer.deliver(subject, "made" if wanted else Reason.OVERTAKEN)
                timeline.note_cost(took, now)
        rehearsal = timeline.rehearsal
        unprompted = timeline.advance(now) if live else []
        call.resting += [slot for slot in unprompted if isinstance(slot, Real)]
        for slot in planned + unprompted:
            pacer.add(slot)
            if isinstance(slot, Fill) and cost(now / TICKS_PER_MS) is None:
                pacer.deliver(slot, Reason.WARMING_UP)
                timeline.note_made(slot, None)
            elif isinstance(slot, Fill) and worker_free < slot.deadline:
                took = ticks(cost(now / TICKS_PER_MS))
                rehearsed = rehearsal and vars(rehearsal[1]).items() <= vars(slot).items()
                worker_free = max(worker_free, rehearsal[0] if rehearsed else now) + took
                heapq.heappush(events, (worker_free, next(order), slot, took))
        if timeline.direct != (len(call.switches) % 2 == 0):
            call.switches.append(now / TICKS_PER_MS)
        call.released += [(now / TICKS_PER_MS, slot) for slot, _ in pacer.release(now)]
