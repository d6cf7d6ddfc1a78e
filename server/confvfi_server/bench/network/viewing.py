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
from confvfi.timeline.window import SlidingWindow
from confvfi_server.bench.network.landscape import Landscape
from confvfi_server.common.frames import OPUS_CLOCK_RATE, Encoded
from confvfi_server.stream.frame_rates import FREEZE

PACKETS_A_SECOND = 50  # of sound
_MIN_MOTION = 0.008  # seconds; a picture that has moved on less is a repeat
_BUFFER_SECONDS, _BUFFERED_SHARE = 5, 0.95
_DISPLAY_FPS = 30
_DELAY_WINDOW = 1.0  # seconds to either side


class Arrival(NamedTuple):
    at: float
    media: Encoded
    reported: float | None  # when the sender's last report says that it is due


@dataclass
class ReceivedTrack:
    rate: int
    arrivals: list[Arrival] = field(default_factory=list)
    _report: tuple[int, float] | None = None

    def note_report(self, timestamp: int, seconds: float) -> None:
        self._report = timestamp, seconds

    def add(self, at: float, media: Encoded) -> None:
        report = self._report
        reported = report[1] + rtp_step(report[0], media.timestamp) / self.rate if report else None
        self.arrivals.append(Arrival(at, media, reported))

    def buffered(self) -> list[Arrival]:
        """Each with the time at which a jitter buffer would play it, or its own if it is late."""
        transits, played = SlidingWindow(_BUFFER_SECONDS), []
        for arrival in self.arrivals:
            sent = rtp_step(self.arrivals[0].media.timestamp, arrival.media.timestamp) / self.rate
            at, transit = (round(time * CLOCK_RATE) for time in (arrival.at, arrival.at - sent))
            due = sent + transits.quantile(_BUFFERED_SHARE, at, transit) / CLOCK_RATE
            transits.add(transit, at)
            played.append(arrival._replace(at=max(due, arrival.at)))
        return played


class _Shown(NamedTuple):
    arrival: Arrival
    instant: float
    sharpness: float


class Viewing:
    """A viewer with a jitter buffer, which like a browser's trades delay for smoothness."""

    def __init__(self) -> None:
        self.video, self.audio = ReceivedTrack(CLOCK_RATE), ReceivedTrack(OPUS_CLOCK_RATE)

    def summary(self, scene: Landscape, start: float, seconds: float) -> dict[str, float | None]:
        end, shown = start + seconds, []
        for arrival, luma in self.pictures():
            if start <= arrival.at <= end:
                instant = scene.instant(luma)
                shown.append(_Shown(arrival, instant, scene.psnr(luma, instant)))
        moved = shown[:1] + [b for a, b in pairwise(shown) if b.instant - a.instant > _MIN_MOTION]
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
            "sound_lost_pct": self._sound_lost(start, end),
            "sync_ms": None if sync is None else round(1000 * sync),
            "delay_ms": round(1000 * median(delays)) if shown else None,
        }

    def pictures(self) -> Iterator[tuple[Arrival, Plane]]:
        decoder = av.CodecContext.create("vp8", "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.thread_count = 1
        shown_at = 0.0
        for arrival in self.video.buffered():
            shown_at = max(shown_at, arrival.at)
            for frame in decoder.decode(av.Packet(arrival.media.data)):
                yield arrival._replace(at=shown_at), to_picture(frame).y

    def _as_seen(
        self, scene: Landscape, times: list[float], delays: list[float], end: float
    ) -> float:
        """The PSNR of whatever is on the screen when each instant of the scene is due there.

        An instant is due after the usual delay of its time, and has half an interval of grace.
        """
        first, last = times[0] - delays[0], end - median(delays)
        instants = [time - delay for time, delay in zip(times, delays, strict=True)]
        pictures, qualities = self.pictures(), []
        (_, luma), upcoming = next(pictures), next(pictures, None)
        for tick in range(round(first * _DISPLAY_FPS), round(last * _DISPLAY_FPS)):
            instant = tick / _DISPLAY_FPS
            low, high = (bisect(instants, instant + side * _DELAY_WINDOW) for side in (-1, 1))
            due = instant + median(delays[low:high] or delays) + 0.5 / _DISPLAY_FPS
            while upcoming and upcoming[0].at <= due:
                luma, upcoming = upcoming[1], next(pictures, None)
            qualities.append(scene.psnr(luma, instant))
        return mean(qualities or [scene.psnr(luma, first)])

    def _sound_lost(self, start: float, end: float) -> float:
        heard = {float(packet.data) for at, packet, _ in self.audio.arrivals if start <= at <= end}
        spoken = round((max(heard) - min(heard)) * PACKETS_A_SECOND) + 1 if heard else 1
        return round(100 * (1 - len(heard) / spoken), 1)

    def _sync(self, shown: list[_Shown]) -> float | None:
        """How late the picture is beside its sound: the median of the worst second.

        Sound waits for the picture as sender reports say. Each packet holds its own instant.
        """
        waits = [at - reported for (at, _, reported), *_ in shown if reported]
        if not waits:
            return None
        wait = median(waits)
        sounds = sorted(
            (float(packet.data), max(at, reported + wait))
            for at, packet, reported in self.audio.arrivals
            if reported
        )
        by_second: dict[int, list[float]] = {}
        for arrival, instant, _ in shown:
            if index := bisect(sounds, (instant, 0)):
                heard, played = sounds[index - 1]
                lag = (arrival.at - instant) - (played - heard)
                by_second.setdefault(int(instant - shown[0].instant), []).append(lag)
        whole = list(by_second.values())[:-1]
        return max(map(median, whole), key=abs, default=None)
