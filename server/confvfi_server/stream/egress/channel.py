"""One version of a stream, fanned out to its viewers with one encoder per codec and bit rate."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from confvfi.media.frames import Image
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS
from confvfi.timeline.window import SlidingWindow
from confvfi_server.codecs.encoder import Encoder
from confvfi_server.codecs.h264 import ProfileLevel, profile_level_of
from confvfi_server.common.frames import Clocks, Codec, Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.egress.viewer import Feed, Viewer
from confvfi_server.stream.upstream import Upstream

_KEY_TIMEOUT = 700 * TICKS_PER_MS  # some publishers send key frames only when it suits them
_RATE_SECONDS = 2


class Variant(StrEnum):
    SMOOTH = "smooth"
    ORIGINAL = "original"


class Channel:
    """The viewers of one variant, and the encoders that they share.

    While it is `direct`, viewers get the publisher's own frames if they can take them. The rest
    get `show`n pictures, encoded. Only an `adaptive` channel encodes for a viewer that could
    decode the publisher's frames.
    """

    def __init__(self, upstream: Upstream, clocks: Clocks, *, adaptive: bool) -> None:
        self.viewers: set[Viewer] = set()
        self.profile: ProfileLevel | None = None  # of the publisher's H.264
        self.on_encoded: Callable[[int], None] = lambda timestamp: None
        self._publisher = Feed(upstream.codec, encoded=False)
        self.metrics = upstream.metrics
        self._upstream = upstream
        self._clocks = clocks
        self._adaptive = adaptive
        self._direct = True
        self._encoders: dict[Feed, Encoder] = {}
        self._asked_at = 0
        self._sizes = SlidingWindow(_RATE_SECONDS)  # of the publisher's frames

    @property
    def encodes(self) -> bool:
        return bool(self._encoders)

    @property
    def watched(self) -> bool:
        return any(viewer.video.connected for viewer in self.viewers)

    @property
    def forwards(self) -> bool:
        """Whether the publisher's own frames are what it gives, if only to some."""
        return not self._encoders or any(viewer.feed == self._publisher for viewer in self.viewers)

    def join(
        self, codec: Codec, disconnect: Callable[[], None], profile: ProfileLevel | None = None
    ) -> Viewer:
        dropped = self.metrics.dropped.labels("send").inc
        viewer = Viewer(codec, disconnect, self._ask_for_key, dropped, self._clocks)
        viewer.profile = profile
        self.viewers.add(viewer)
        self.metrics.viewers.inc()
        self._route()
        return viewer

    def leave(self, viewer: Viewer) -> None:
        self.viewers.remove(viewer)
        self.metrics.viewers.dec()
        self._route()

    def set_direct(self, direct: bool) -> None:
        if direct != self._direct:
            self._direct = direct
            self._route()

    def forward(self, frame: Encoded) -> None:
        self._sizes.add(len(frame.data), now())
        if frame.is_key and self._publisher.codec is Codec.H264:
            self.profile = profile_level_of(frame.data) or self.profile
            self._route()
        if self._direct:
            self._send(self._publisher, frame)

    def show(self, image: Image, timestamp: int) -> None:
        if self.viewers:
            self._route()
        if not image.stale:
            for encoder in self._encoders.values():
                encoder.source_rate = 8 * sum(self._sizes.values(now())) // _RATE_SECONDS
                encoder.add(image, timestamp)

    def play(self, packet: Encoded) -> None:
        for viewer in self.viewers:
            viewer.audio.add(packet)

    def close(self) -> None:
        for viewer in list(self.viewers):
            viewer.disconnect()

    def _best_feed(self, viewer: Viewer) -> Feed:
        cap = viewer.bitrate.cap if self._adaptive else None
        starving = self._adaptive and now() - (viewer.keyless_since or now()) > _KEY_TIMEOUT
        decodes = viewer.decodes(self._publisher.codec, self.profile)
        if self._direct and decodes and not (cap or starving):
            return self._publisher
        return Feed(viewer.codec, encoded=True, cap=cap)

    def _route(self) -> None:
        """A viewer stays on its feed until the one that it wants has a key frame."""
        for viewer in self.viewers:
            if viewer.feed == self._publisher and not self._direct:
                viewer.feed = None
            was, viewer.wanted = viewer.wanted, self._best_feed(viewer)
            unanswered = not viewer.wanted.encoded and now() - self._asked_at > CLOCK_RATE
            waiting = viewer.video.connected and viewer.feed != viewer.wanted
            if waiting and (viewer.wanted != was or unanswered):
                self._ask_for_key(viewer.wanted)
        connected = (viewer for viewer in self.viewers if viewer.video.connected)
        feeds = (feed for viewer in connected for feed in (viewer.feed, viewer.wanted))
        needed = {feed for feed in feeds if feed and feed.encoded}
        for feed in self._encoders.keys() - needed:
            self._encoders.pop(feed).close()
        for feed in needed - self._encoders.keys():
            deliver = partial(self._send, feed)
            self._encoders[feed] = Encoder(
                feed.codec, self.metrics, deliver, self._upstream.disconnect, feed.cap
            )

    def _ask_for_key(self, feed: Feed) -> None:
        if not feed.encoded:
            self._asked_at = now()
            self._upstream.request_key_frame()
        elif feed in self._encoders:  # a new one starts with a key frame
            self._encoders[feed].request_key_frame()

    def _send(self, feed: Feed, frame: Encoded) -> None:
        for viewer in self.viewers:
            viewer.offer(feed, frame, rising=self._adaptive)
        if feed.encoded:
            self.on_encoded(frame.timestamp)
