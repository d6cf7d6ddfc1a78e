"""What to show and when: a pure state machine with no clock, socket or picture of its own."""

from confvfi.timeline.gaps import Gap
from confvfi.timeline.live import Timeline
from confvfi.timeline.pacer import Pacer
from confvfi.timeline.recorded import RecordedTimeline
from confvfi.timeline.slots import Fill, Hold, Real, Reason, Slot
from confvfi.timeline.ticks import CLOCK_RATE, TICKS_PER_MS

__all__ = [
    "CLOCK_RATE",
    "TICKS_PER_MS",
    "Fill",
    "Gap",
    "Hold",
    "Pacer",
    "Real",
    "Reason",
    "RecordedTimeline",
    "Slot",
    "Timeline",
]
