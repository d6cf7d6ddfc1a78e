"""Counts what one stream took in and gave out, for its status and for the metrics."""

from collections import Counter, deque

from confvfi.media.frames import Image
from confvfi.pipeline.controls import Mode
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Fill, Gap, Hold, Reason, Slot, Timeline
from confvfi.timeline.planner import MAX_GAP
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.records import StreamTotals
from confvfi_server.common.status import History, Method, Status
from confvfi_server.stream.frame_rates import FillingTime, FrameRates
from confvfi_server.stream.picture_watch import PictureWatch

_HISTORY = 300
_MODEL_IN_USE = 4 * CLOCK_RATE  # after the last frame that it made
_CHOPPY_SECONDS = 6
_SMOOTH_STEP = CLOCK_RATE // 30
_TIMER_SLACK = 10 * TICKS_PER_MS


class Stats:
    """The counts and rates of one stream."""

    def __init__(self, metrics: Metrics, timeline: Timeline[Image]) -> None:
        self.mode = Mode.FORWARDING
        self.size = (0, 0)
        self._timeline = timeline
        self.rates = FrameRates(metrics)
        self.picture_watch = PictureWatch()
        self.gaps = dict.fromkeys(Gap, 0)
        self.frames = dict.fromkeys(Method, 0)
        self.unfilled: Counter[str] = Counter()
        self._filling = FillingTime()
        self._metrics = metrics
        self._gap_ticks = SlidingWindow(_CHOPPY_SECONDS)
        self._slots: deque[Method] = deque(maxlen=_HISTORY)
        self._last_hold: tuple[Reason, int] | None = None
        self._last_fill = -_MODEL_IN_USE

    def note_mode(self, mode: Mode) -> None:
        if mode != self.mode:
            self.mode = mode
            self._metrics.mode_switches.labels(mode).inc()

    def note_frame(self, image: Image, now: int, *, repeat: bool) -> None:
        """Call it once the timeline has had the frame."""
        self.size = image.picture.width, image.picture.height
        self._metrics.frames_in.inc()
        if repeat:
            return
        export = self._timeline.disabled not in (Reason.UNWATCHED, Reason.SCREEN)
        seconds = self.rates.note_input(now, after_loss=image.after_loss, export=export)
        if self.mode is Mode.FILLING:
            self._filling.add(seconds, self._timeline.delay / TICKS_PER_MS)
        self._metrics.added_delay.observe(self._timeline.delay / CLOCK_RATE)
        if self._timeline.gap:
            kind, ticks = self._timeline.gap
            self.gaps[kind] += 1
            if ticks <= MAX_GAP:
                self._gap_ticks.add(max(0, ticks - _SMOOTH_STEP), now)
            self._metrics.gaps.labels(kind).inc()
            self._metrics.gap_length.observe(ticks / CLOCK_RATE)

    def note_slot(self, slot: Slot[Image], now: int) -> None:
        if isinstance(slot, Hold):
            self._last_hold = slot.reason, now
            self.unfilled[slot.reason] += slot.count
            self._metrics.unfilled.labels(slot.reason).inc(slot.count)
            self._count(Method.HELD, slot.count)
            return
        method = Method.REAL
        if isinstance(slot, Fill):
            self._last_fill = now
            method = Method.PREDICTED if slot.predicted else Method.INTERPOLATED
        elif now - slot.due > self._timeline.spare + _TIMER_SLACK:
            self._metrics.budget_misses.inc()
        self.rates.output.note(now)
        self._metrics.frames_out.labels(method).inc()
        self._count(method, 1)

    def choppiness(self, now: int) -> float:
        """The share of the last seconds that was lost to gaps which could be filled."""
        return sum(self._gap_ticks.values(now)) / (_CHOPPY_SECONDS * CLOCK_RATE)

    def _recent_reason(self, now: int) -> Reason | None:
        """Why a slot was held in the last second, if one was."""
        if self._last_hold and now - self._last_hold[1] < CLOCK_RATE:
            return self._last_hold[0]
        return None

    def status(self, codec: str, viewers: int, model: str | None, now: int) -> Status:
        taken, given = self.rates.input, self.rates.output
        making = not self._timeline.disabled and now - self._last_fill < _MODEL_IN_USE
        return Status(
            mode=self.mode,
            reason=self._timeline.disabled or self._recent_reason(now),
            codec=codec,
            width=self.size[0],
            height=self.size[1],
            viewers=viewers,
            model=model if making else None,
            undecodable=self.picture_watch.failing,
            input_fps=taken.fps(now),
            output_fps=given.fps(now),
            input_harmonic_fps=taken.harmonic_fps(now),
            output_harmonic_fps=given.harmonic_fps(now),
            added_delay_ms=round(self._timeline.delay / TICKS_PER_MS, 1),
            gaps=dict(self.gaps),
            frames=dict(self.frames),
            unfilled=dict(self.unfilled),
            frozen_seconds_before=round(taken.total.frozen_seconds, 3),
            frozen_seconds_after=round(given.total.frozen_seconds, 3),
        )

    def totals(self, codec: str) -> StreamTotals:
        taken, given = self.rates.input.total, self.rates.output.total
        return StreamTotals(
            codec,
            *self.size,
            input_fps=taken.mean_fps,
            output_fps=given.mean_fps,
            input_harmonic_fps=taken.harmonic_fps,
            output_harmonic_fps=given.harmonic_fps,
            filled_seconds=round(self._filling.seconds, 1),
            mean_delay_ms=round(self._filling.mean_delay_ms, 1),
            max_delay_ms=round(self._filling.max_delay_ms, 1),
            frames=dict(self.frames),
            unfilled=dict(self.unfilled.most_common()),
        )

    def history(self, since: int) -> History:
        total = sum(self.frames.values())
        return History(total, list(self._slots)[max(0, len(self._slots) - (total - since)) :])

    def _count(self, method: Method, count: int) -> None:
        self.frames[method] += count
        self._slots += [method] * min(count, _HISTORY)
