"""One receiver of a channel: its tracks, its bandwidth, and whose frames it is being sent."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from confvfi.timeline import TICKS_PER_MS
from confvfi_server.codecs.h264 import ProfileLevel
from confvfi_server.common.frames import Clocks, Codec, Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.egress.bitrate import BitrateController
from confvfi_server.stream.egress.reception import Reception
from confvfi_server.stream.egress.tracks import PacketTrack


class Feed(NamedTuple):
    """A run of frames that depend on each other. A viewer can join one only at a key frame."""

    codec: Codec
    encoded: bool  # by the relay, and not by the publisher
    cap: int | None = None  # bits a second


class Viewer:
    def __init__(
        self,
        codec: Codec,
        disconnect: Callable[[], None],
        ask_for_key: Callable[[Feed], None],
        on_dropped: Callable[[int], None],
        clocks: Clocks,
    ) -> None:
        self.codec = codec
        self.profile: ProfileLevel | None = None  # the H.264 that it agreed to, if it has said
        self.disconnect = disconnect
        self.video = PacketTrack("video", self.request_key_frame, on_dropped, clocks.video)
        self.audio = PacketTrack("audio", clock=clocks.audio)
        self.bitrate = BitrateController()
        self.feed: Feed | None = None
        self.wanted: Feed | None = None
        self.keyless_since: int | None = None  # when it asked for a key frame that has not come
        self._ask_for_key = ask_for_key
        self._last_timestamp: int | None = None

    def decodes(self, codec: Codec, profile: ProfileLevel | None) -> bool:
        return codec == self.codec and (
            not (profile and self.profile) or self.profile.decodes(profile)
        )

    def request_key_frame(self) -> None:
        self.keyless_since = self.keyless_since or now()
        if feed := self.feed or self.wanted:
            self._ask_for_key(feed)

    def note_estimate(self, bit_rate: int) -> None:
        self.bitrate.note_estimate(bit_rate, now())

    def note_reception(self, reception: Reception) -> None:
        self.bitrate.note_reception(reception, now())

    def limit_bit_rate(self, bit_rate: int | None) -> None:
        self.bitrate.limit = bit_rate

    def offer(self, feed: Feed, frame: Encoded, *, rising: bool) -> None:
        """With `rising`, timestamps keep rising where two feeds meet."""
        if frame.is_key and feed == self.wanted:
            self.feed = feed
        if feed != self.feed:
            return
        if frame.is_key:
            self.keyless_since = None
        if rising and self._last_timestamp is not None and frame.timestamp <= self._last_timestamp:
            frame = replace(frame, timestamp=self._last_timestamp + TICKS_PER_MS)
        self._last_timestamp = frame.timestamp
        self.bitrate.note_sent(len(frame.data), now())
        self.video.add(frame)
