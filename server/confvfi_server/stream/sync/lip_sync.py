"""Keeps a stream's sound with its picture, in both variants."""

from collections.abc import Callable
from functools import partial

from confvfi.timeline import Timeline
from confvfi_server.common.frames import Clocks, Encoded, Image
from confvfi_server.common.timers import now
from confvfi_server.stream.egress.channel import Variant
from confvfi_server.stream.sync.alignment import Alignment
from confvfi_server.stream.sync.delay_line import AudioDelayLine


class LipSync:
    """Sound waits as long as its picture, and the clocks tell viewers of whatever skew is left."""

    def __init__(
        self,
        alignment: Alignment,
        timeline: Timeline[Image],
        play: Callable[[Variant, Encoded], None],
    ) -> None:
        self._alignment, self._timeline = alignment, timeline
        self._smooth = AudioDelayLine(partial(play, Variant.SMOOTH))
        self._original = AudioDelayLine(partial(play, Variant.ORIGINAL))

    @property
    def smooth_clocks(self) -> Clocks:
        """The timeline's timestamps are on the relay's own clock."""
        return Clocks(
            lambda time: time,
            lambda time: self._sound_with(self._timeline.timestamp_shown(time), self._smooth),
        )

    @property
    def original_clocks(self) -> Clocks:
        picture_at = self._alignment.picture_at
        return Clocks(picture_at, lambda time: self._sound_with(picture_at(time), self._original))

    def add(self, packet: Encoded) -> None:
        wait = self._alignment.wait("audio", packet.timestamp, now())
        self._original.add(packet, wait)
        self._smooth.add(packet, wait + self._timeline.delay)

    def close(self) -> None:
        self._smooth.close()
        self._original.close()

    def _sound_with(self, picture: int | None, line: AudioDelayLine) -> int | None:
        timestamp = None if picture is None else self._alignment.sound_with(picture)
        return None if timestamp is None else timestamp + line.skipped
