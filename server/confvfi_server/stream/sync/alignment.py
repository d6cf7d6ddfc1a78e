"""Lines sound and picture up when a source delivers one later than the other."""

from dataclasses import dataclass, field

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.ticks import rtp_step
from confvfi.timeline.window import SlidingWindow
from confvfi_server.common.frames import OPUS_CLOCK_RATE

_UNNOTICED = 25 * TICKS_PER_MS
_CLOCK_STEP = 250 * TICKS_PER_MS  # timestamps that outrun time, or go back, by this much
_LONGEST_WAIT = 2 * CLOCK_RATE  # beyond this the reports are not on one clock


@dataclass
class _Track:
    rate: int
    report: tuple[int, float] | None = None
    last: tuple[int, int] | None = None  # a timestamp, and when it came
    transits: SlidingWindow = field(default_factory=lambda: SlidingWindow(4))


class Alignment:
    """The skew between a source's two tracks, by its sender reports. The earlier track waits.

    A skew too small to wait for is passed on in the relay's own reports.
    """

    def __init__(self) -> None:
        self._tracks = {"video": _Track(CLOCK_RATE), "audio": _Track(OPUS_CLOCK_RATE)}
        self._skew = 0  # how much later the picture comes than its sound
        self._offset: int | None = None  # from the source's clock to when the picture leaves here
        self._stepped = False  # a clock has stepped, and no report has accounted for it yet

    def note_report(self, kind: str, timestamp: int, seconds: float, now: int) -> None:
        self._tracks[kind].report = timestamp, seconds
        video, audio = (track.transits.values(now) for track in self._tracks.values())
        if video and audio:
            skew = min(video) - min(audio)
            self._stepped &= abs(skew) > abs(self._skew) + _CLOCK_STEP // 2
            if self._stepped:
                return
            if abs(skew - self._skew) > _UNNOTICED:
                self._skew = skew if _UNNOTICED < abs(skew) <= _LONGEST_WAIT else 0
            on_one_clock = abs(skew) <= _LONGEST_WAIT
            self._offset = min(video) + max(0, -self._skew) if on_one_clock else None

    def picture_at(self, time: int) -> int | None:
        """The timestamp of a prompt picture that ends its wait at `time`."""
        if self._offset is None or not (report := self._tracks["video"].report):
            return None
        return report[0] + time - self._offset - round(report[1] * CLOCK_RATE)

    def audio_with(self, picture: int) -> int | None:
        """The timestamp of the sound that was recorded with a picture."""
        video, audio = (track.report for track in self._tracks.values())
        if self._offset is None or not (video and audio):
            return None
        seconds = video[1] + rtp_step(video[0], picture) / CLOCK_RATE - audio[1]
        return audio[0] + round(seconds * OPUS_CLOCK_RATE)

    def wait(self, kind: str, timestamp: int, now: int) -> int:
        """Ticks to hold back a frame or packet that has just arrived."""
        track = self._tracks[kind]
        if track.last and self._offset is not None:
            step = rtp_step(track.last[0], timestamp) * CLOCK_RATE // track.rate
            if not -_CLOCK_STEP < step < now - track.last[1] + _CLOCK_STEP:
                # The last report is of the old clock, and would show a skew that is not there.
                track = self._tracks[kind] = _Track(track.rate)
                self._stepped, self._offset = True, None
        track.last = timestamp, now
        if track.report:
            captured = track.report[1] + rtp_step(track.report[0], timestamp) / track.rate
            track.transits.add(now - round(captured * CLOCK_RATE), now)
        return max(0, self._skew if kind == "audio" else -self._skew)
