"""Keeps a stream's sound with its picture, in both variants."""

from collections.abc import Callable
from functools import partial

from confvfi.media.frames import Image
from confvfi.timeline import Timeline
from confvfi_server.common.frames import Clocks, Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.sync.alignment import Alignment
from confvfi_server.stream.sync.delay_line import AudioDelayLine


class LipSync:
    """The audio path. It waits as long as its picture, and its clocks declare any skew left."""

    def __init__(self, timeline: Timeline[Image], play: Callable[[Variant, Encoded], None]) -> None:
        self.alignment, self._timeline = Alignment(), timeline
        self._wait = 0
        self._smooth = AudioDelayLine(partial(play, Variant.SMOOTH))
        self._original = AudioDelayLine(partial(play, Variant.ORIGINAL))

    @property
    def smooth_clocks(self) -> Clocks:
        """The timeline's timestamps are on the relay's own clock."""
        return Clocks(
            lambda time: time,
            lambda time: self._audio_with(self._timeline.timestamp_shown(time), self._smooth),
        )

    @property
    def original_clocks(self) -> Clocks:
        picture_at = self.alignment.picture_at
        return Clocks(picture_at, lambda time: self._audio_with(picture_at(time), self._original))

    def add_audio(self, packet: Encoded) -> None:
        if not packet.reordered:  # or its timestamp could pass for a step of the clock
            self._wait = self.alignment.wait("audio", packet.timestamp, now())
        self._original.add(packet, self._wait)
        self._smooth.add(packet, self._wait + self._timeline.delay, self._timeline.cut)

    def close(self) -> None:
        self._smooth.close()
        self._original.close()

    def _audio_with(self, picture: int | None, line: AudioDelayLine) -> int | None:
        timestamp = None if picture is None else self.alignment.audio_with(picture)
        return None if timestamp is None else timestamp + line.skipped
