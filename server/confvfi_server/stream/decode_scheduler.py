"""Feeds a pipeline from a publisher's encoded frames, and decodes no more than it has to."""

from collections import deque
from dataclasses import replace

from confvfi.analysis.stutter import StutterHint
from confvfi.media.frames import Image
from confvfi.pipeline.ports import Seen
from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Reason
from confvfi.timeline.scene import KEPT
from confvfi_server.codecs.decoder import BATCH, Decoder, Received
from confvfi_server.common.frames import Encoded
from confvfi_server.common.timers import now
from confvfi_server.stream.driver import Driver
from confvfi_server.stream.egress.channel import Channel
from confvfi_server.stream.stats import Stats
from confvfi_server.stream.upstream import Upstream

MAX_AWAITED = 64  # a retransmission can release a second of frames at once
_BATCH_TIME = 4 * TICKS_PER_MS  # a stall's first prediction waits for one batch
_GLANCE_INTERVAL = 2 * CLOCK_RATE
_MAX_LOAD = 0.8  # of the time between two frames


class DecodeScheduler:
    """The schedule by which one stream's frames are decoded.

    A frame whose picture is wanted is pushed once it is decoded. Any other is pushed as it
    arrives, with a stand-in. Those are decoded in batches if the stream may be filled, so that
    a stall finds their pictures ready. If it may not, only a key frame is, now and then.
    """

    def __init__(self, upstream: Upstream, driver: Driver, stats: Stats, original: Channel) -> None:
        self.decoder = Decoder(upstream.codec, upstream.metrics, self._decoded, upstream.disconnect)
        self.encoding = False  # set while an encoder needs every picture
        self._upstream, self._driver, self._stats = upstream, driver, stats
        self._pipeline, self._original = driver.pipeline, original
        self._count = self._last_decoded = 0
        self._awaited: dict[int, Received] = {}  # not pushed yet, by number
        self._recent: deque[Seen[Image]] = deque(maxlen=KEPT)  # that were pushed and decoded
        self._stand_in: Image | None = None
        self._damaged = False  # the last frame to be decoded gave no picture
        self._next_glance = 0
        self._stutter = StutterHint()

    def add(self, encoded: Encoded) -> None:
        decoder, pipeline = self.decoder, self._pipeline
        self._count += 1
        frame = Received(encoded, self._count, now())
        prompt = self.encoding or decoder.reorders or pipeline.wants_pictures(frame.arrived)
        if len(self._awaited) >= MAX_AWAITED or (encoded.is_key and self._unawaited > BATCH):
            decoder.discard()
            self._give_up()
        kept = decoder.add(frame)
        pipeline.ready = kept and self._unawaited <= 2 * BATCH and not decoder.undecodable
        behind_others = self._awaited and not pipeline.obstacle  # which it may not overtake
        if (kept and not self._stand_in) or (pipeline.ready and (prompt or behind_others)):
            self._awaited[frame.number] = frame
        else:
            self._give_up()
            self._push_stand_in(frame)
        pipeline.timeline.arrivals.in_hand = bool(self._awaited)
        if prompt or self._awaited:
            self._catch_up()
        elif pipeline.obstacle:
            if decoder.at_key and frame.arrived >= self._next_glance:
                decoder.decode(1)
        elif not kept or decoder.backlog >= min(BATCH, _BATCH_TIME // max(decoder.cost, 1)):
            self._catch_up()

    def refresh(self) -> None:
        """Give the pipeline the pictures behind its stand-ins, if it has come to want them."""
        if self._pipeline.timeline.blind and self._pipeline.wants_pictures(now()):
            if self._recent and self._last_decoded == self._count:
                self._driver.recall(self._recent)
            else:
                self.decoder.decode()

    @property
    def _unawaited(self) -> int:
        return self.decoder.backlog - len(self._awaited)

    def _catch_up(self) -> None:
        self.decoder.decode()
        if self.decoder.needs_key or self._unawaited > MAX_AWAITED:  # a key frame is cheaper
            self._ask_for_key()

    def _ask_for_key(self) -> None:
        if not self.decoder.undecodable:
            self._upstream.request_key_frame()

    def _give_up(self) -> None:
        awaited, self._awaited = self._awaited, {}
        for frame in awaited.values():
            self._push_stand_in(frame)

    def _push_stand_in(self, frame: Received) -> None:
        if image := self._stand_in:
            self._push(
                replace(image, after_loss=True) if frame.encoded.after_loss else image, frame
            )

    def _push(self, image: Image, frame: Received) -> bool:
        self._original.show(image, frame.encoded.timestamp)
        taken = self._driver.push(image, frame.encoded.timestamp, frame.arrived)
        arrived = self._pipeline.timeline.arrivals.last
        self._stats.note_frame(image, arrived, repeat=not taken)
        if not (image.stale and self._damaged):
            self._stats.picture_watch.note_picture()
        return taken

    def _decoded(self, frame: Received, image: Image | None) -> None:
        awaited = self._awaited.pop(frame.number, None)
        if not self.decoder.reorders:  # those before it gave no picture
            self._awaited = {n: later for n, later in self._awaited.items() if n > frame.number}
        if awaited and self._pipeline.timeline.blind and self._last_decoded + 1 == frame.number:
            self._driver.recall(self._recent)
        self._pipeline.timeline.arrivals.in_hand = bool(self._awaited)
        self._damaged = image is None
        if image is None:
            self._recent.clear()
            self._ask_for_key()
            return
        if image.after_loss or self._last_decoded + 1 != frame.number:
            self._recent.clear()
        self._last_decoded = frame.number
        self._stand_in = Image(image.picture, image.like, stale=True)
        seen = Seen(image, frame.encoded.timestamp, frame.arrived)
        if not awaited or self._push(image, frame):
            self._recent.append(seen)
        self._look(seen, inspected=bool(awaited) and not self._pipeline.obstacle)
        self.refresh()

    def _look(self, seen: Seen[Image], *, inspected: bool) -> None:
        """Watch for what timing does not show: a screen share, repeats, and a slow decoder."""
        pipeline, time = self._pipeline, now()
        if time >= self._next_glance:
            self._next_glance = time + _GLANCE_INTERVAL
            if not inspected:
                pipeline.glance(seen)
        if not (inspected or pipeline.obstacle) and self._stutter.notices(seen.frame.picture, time):
            pipeline.attend(time + _GLANCE_INTERVAL)
        if self.decoder.cost > _MAX_LOAD * pipeline.timeline.cadence:
            pipeline.pace.rest(Reason.SLOW_DECODER, time)
            self.decoder.forget_cost()
