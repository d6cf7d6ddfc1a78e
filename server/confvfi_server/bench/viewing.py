"""What one viewer was sent, and how that looks and sounds. Times are on the camera's clock."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

import av

from confvfi.media.frames import to_picture
from confvfi.media.picture import Plane
from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.ticks import rtp_step
from confvfi_server.bench.landscape import Landscape
from confvfi_server.frames import OPUS_CLOCK_RATE, Encoded
from confvfi_server.ledger import FREEZE

_LEAST_MOTION = 0.008  # seconds; a picture that has moved on less is a repeat
_DISPLAY_FPS = 30
_DELAY_WINDOW = 1.0  # seconds to either side


class Arrival(NamedTuple):
    at: float
    media: Encoded
    reported: float | None  # when the sender's last report says that it is due


@dataclass
class Track:
    rate: int
    arrivals: list[Arrival] = field(default_factory=list)
    _report: tuple[int, float] | None = None

    def note_report(self, timestamp: int, seconds: float) -> None:
        self._report = timestamp, seconds

    def add(self, at: float, media: Encoded) -> None:
        report = self._report
        reported = report[1] + rtp_step(report[0], media.timestamp) / self.rate if report else None
        self.arrivals.append(Arrival(at, media, reported))


class _Shown(NamedTuple):
    arrival: Arrival
    instant: float
    sharpness: float


class Viewing:
    """A frame is shown as soon as it is whole: no jitter buffer trades delay for smoothness."""

    def __init__(self) -> None:
        self.video, self.audio = Track(CLOCK_RATE), Track(OPUS_CLOCK_RATE)

    def summary(self, scene: Landscape, start: float, seconds: float) -> dict[str, float | None]:
        end, shown = start + seconds, []
        for arrival, luma in self._pictures():
            if start <= arrival.at <= end:
                instant = scene.instant(luma)
                shown.append(_Shown(arrival, instant, scene.psnr(luma, instant)))
        moved = shown[:1] + [b for a, b in pairwise(shown) if b.instant - a.instant > _LEAST_MOTION]
        times = [frame.arrival.at for frame in moved]
        delays = [frame.arrival.at - frame.instant for frame in moved]
        pauses = [later - earlier for earlier, later in pairwise([start, *times, end])]
        freezes = [pause for pause in pauses if pause > FREEZE / CLOCK_RATE]
        sync = self._sync(moved)
        return {
            "shown_fps": round(len(times) / seconds, 1),
            "freezes": len(freezes),
            "frozen_s": round(sum(freezes), 2),
            "psnr_db": round(self._as_seen(scene, times, delays, end), 1) if shown else None,
            "sharpness_db": round(mean(frame.sharpness for frame in shown), 1) if shown else None,
            "sync_ms": None if sync is None else round(1000 * sync),
            "delay_ms": round(1000 * median(delays)) if shown else None,
        }

    def _pictures(self) -> Iterator[tuple[Arrival, Plane]]:
        decoder = av.CodecContext.create("vp8", "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.thread_count = 1
        for arrival in self.video.arrivals:
            for frame in decoder.decode(av.Packet(arrival.media.data)):
                yield arrival, to_picture(frame).y

    def _as_seen(
        self, scene: Landscape, times: list[float], delays: list[float], end: float
    ) -> float:
        """The PSNR of whatever is on the screen when each instant of the scene is due there.

        An instant is due after the usual delay of its time, and has half an interval of grace.
        """
        first, last = times[0] - delays[0], end - median(delays)
        instants = [time - delay for time, delay in zip(times, delays, strict=True)]
        pictures, qualities = self._pictures(), []
        (_, luma), upcoming = next(pictures), next(pictures, None)
        for tick in range(round(first * _DISPLAY_FPS), round(last * _DISPLAY_FPS)):
            instant = tick / _DISPLAY_FPS
            low, high = (bisect(instants, instant + side * _DELAY_WINDOW) for side in (-1, 1))
            due = instant + median(delays[low:high] or delays) + 0.5 / _DISPLAY_FPS
            while upcoming and upcoming[0].at <= due:
                luma, upcoming = upcoming[1], next(pictures, None)
            qualities.append(scene.psnr(luma, instant))
        return mean(qualities or [scene.psnr(luma, first)])

    def _sync(self, shown: list[_Shown]) -> float | None:
        """How late the picture is beside its sound, for a player that follows sender reports.

        It is the median of the worst second. Each packet of sound holds its own instant.
        """
        sounds = [(a.reported, float(a.media.data)) for a in self.audio.arrivals if a.reported]
        by_second: dict[int, list[float]] = {}
        for (at, _, reported), instant, _ in shown:
            if reported and (index := bisect(sounds, (reported, 0))):
                due, heard = sounds[index - 1]
                by_second.setdefault(int(at), []).append(heard + reported - due - instant)
        return max((median(lags) for lags in by_second.values()), key=abs, default=None)
