"""One publisher's media on its way to every viewer. It knows nothing of where the media is from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from confvfi.timeline import CLOCK_RATE, TICKS_PER_MS, Reason, Timeline
from confvfi.workers.stream import PoolStream
from confvfi_server.codecs.decoder import Decoder
from confvfi_server.common.controls import Controls, Screen
from confvfi_server.common.frames import KEY_FRAME_INTERVAL, Codec, Encoded, Image
from confvfi_server.common.metrics import Metrics
from confvfi_server.common.status import History, Mode, Status
from confvfi_server.common.timers import Throttle, now
from confvfi_server.settings import Settings
from confvfi_server.stream.egress.channel import Channel, Variant
from confvfi_server.stream.inspector import Inspector
from confvfi_server.stream.smoother import Smoother
from confvfi_server.stream.stats import Stats
from confvfi_server.stream.sync.alignment import Alignment
from confvfi_server.stream.sync.delay_line import DelayLine
from confvfi_server.stream.sync.lip_sync import LipSync

_MODEL_SHARE = 0.6  # of an output interval
_BARRED_MODES = {Reason.OFF: Mode.OFF, Reason.SCREEN: Mode.SCREEN}


class Stream:
    def __init__(
        self,
        codec: Codec,
        settings: Settings,
        worker: PoolStream,
        metrics: Metrics,
        *,
        has_audio: bool,
        ask_for_key: Callable[[], None],
        disconnect: Callable[[], None],
    ) -> None:
        self.codec = codec
        self.has_audio = has_audio
        self.metrics = metrics
        self.controls = Controls(settings.fps, settings.budget_ms, settings.model)
        self.mode = Mode.FORWARDING
        self.shed = False  # set while the host is short of CPU: nothing is filled, or even decoded
        self._worker = worker
        self._ask_for_key = ask_for_key
        self._closed = False
        self._size = (0, 0)
        self._stale = False
        self._key_requests = Throttle(self._ask_publisher, KEY_FRAME_INTERVAL)
        ask = self._key_requests.call
        self._alignment = Alignment()
        self._timeline: Timeline[Image] = Timeline(settings.fps, settings.budget_ms)
        self._sound = LipSync(self._alignment, self._timeline, self._play)
        channel = partial(Channel, codec, metrics, ask, disconnect)
        self._smooth = channel(self._sound.smooth_clocks, adaptive=True)
        self._original = channel(self._sound.original_clocks, adaptive=False)
        self.channels = {Variant.SMOOTH: self._smooth, Variant.ORIGINAL: self._original}
        self._ledger = Stats(metrics)
        self._inspector: Inspector | None = None
        self._smoother = Smoother(
            self._timeline, worker, self._ledger, self._smooth.show, self._follow_timeline
        )
        self._video = DelayLine(self._take_video)
        self._forwarded = DelayLine(self._smooth.forward)
        self._decoder = Decoder(codec, metrics, self._decoded, ask, disconnect)
        self.configure(self.controls)

    @property
    def viewer_count(self) -> int:
        return sum(len(channel.viewers) for channel in self.channels.values())

    @property
    def has_picture(self) -> bool:
        return self._size != (0, 0)

    def configure(self, controls: Controls) -> None:
        """An unknown model raises ConfvfiError, and nothing changes."""
        if controls.model != self.controls.model:
            self._worker.set_model(controls.model)
        if controls.screen != self.controls.screen:
            self._inspector = None
        self.controls = controls
        # A better model is not worth much more delay than the gap itself demands.
        self._worker.max_compute = min(controls.budget_ms / 1000, _MODEL_SHARE / controls.fps)
        self._timeline.configure(controls.fps, controls.budget_ms)
        self._timeline.barred = self._why_barred()
        self._follow_timeline()

    def reserve(self, ms: float) -> None:
        """Leave this much of the budget, and a third at most, to a busy host's own lag."""
        fps, budget_ms = self.controls.fps, self.controls.budget_ms
        self._timeline.configure(fps, budget_ms - min(ms, budget_ms / 3))

    def status(self) -> Status:
        ledger, time = self._ledger, now()
        return Status(
            mode=self.mode,
            reason=self._timeline.barred or ledger.reason(time),
            codec=self.codec,
            width=self._size[0],
            height=self._size[1],
            viewers=self.viewer_count,
            model=self._worker.model,
            input_fps=ledger.input.fps(time),
            output_fps=ledger.output.fps(time),
            added_delay_ms=round(self._timeline.delay / TICKS_PER_MS, 1),
            gaps=dict(ledger.gaps),
            frames=dict(ledger.frames),
            unfilled=dict(ledger.unfilled),
            frozen_seconds_before=round(ledger.input.frozen_seconds, 3),
            frozen_seconds_after=round(ledger.output.frozen_seconds, 3),
        )

    def history(self, since: int = 0) -> History:
        return self._ledger.history(since)

    def add_video(self, frame: Encoded) -> None:
        if not self._closed:
            self._video.add(frame, self._alignment.wait("video", frame.timestamp, now()))

    def add_audio(self, packet: Encoded) -> None:
        if not self._closed:
            self._sound.add(packet)

    def note_sender_report(self, kind: str, timestamp: int, ntp_seconds: float) -> None:
        self._alignment.note_report(kind, timestamp, ntp_seconds, now())

    def close(self) -> None:
        self._closed = True
        self._decoder.close()
        self._smoother.close()
        self._video.close()
        self._forwarded.close()
        self._sound.close()
        self._smooth.close()
        self._original.close()
        self._key_requests.close()

    def _play(self, variant: Variant, packet: Encoded) -> None:
        self.channels[variant].play(packet)

    def _ask_publisher(self) -> None:
        self.metrics.key_frame_requests.labels("publisher").inc()
        self._ask_for_key()

    def _take_video(self, frame: Encoded) -> None:
        self._follow_timeline()
        due = self._timeline.stamp(frame.timestamp, now())
        self._forwarded.add(replace(frame, timestamp=due), min(due - now(), self._timeline.delay))
        self._original.forward(frame)
        self._decoder.paused = self.shed and not (self._smooth.encodes or self._original.encodes)
        self._decoder.add(frame)

    def _decoded(self, image: Image, timestamp: int) -> None:
        arrived, repeat, apart = now(), False, None
        self.metrics.frames_in.inc()
        self._size = image.picture.width, image.picture.height
        self._original.show(image, timestamp)
        self._stale |= image.stale
        if self._why_not_inspected():
            self._inspector = None
        else:
            self._inspector = self._inspector or Inspector(self.controls.screen)
            repeat, apart = self._inspector.inspect(image, timestamp, arrived)
        self._timeline.barred = self._why_barred()
        if image.after_loss or not repeat:
            self._smoother.add(
                image, timestamp, arrived, Reason.LOST if image.after_loss else apart
            )
            self.metrics.added_delay.observe(self._timeline.delay / CLOCK_RATE)
        self._stale = image.stale  # only now, or a stale picture could be filled from

    def _why_not_inspected(self) -> Reason | None:
        if not self.controls.enabled:
            return Reason.OFF
        if self.controls.screen is Screen.ALWAYS:
            return Reason.SCREEN
        if not self._smooth.viewers:
            return Reason.UNWATCHED
        return Reason.OVERLOAD if self.shed or self._stale else None

    def _why_barred(self) -> Reason | None:
        seen = Reason.SCREEN if self._inspector and self._inspector.sees_screen else None
        return self._why_not_inspected() or seen

    def _follow_timeline(self) -> None:
        # Frames that are sent out of order cannot be given rising timestamps.
        direct = self._timeline.direct or self._decoder.undecodable
        self._smooth.set_direct(direct and not self._decoder.reorders)
        mode = Mode.FORWARDING if direct else Mode.FILLING
        if self._timeline.barred:
            mode = _BARRED_MODES.get(self._timeline.barred, Mode.FORWARDING)
        if mode != self.mode:
            self.mode = mode
            self.metrics.mode_switches.labels(mode).inc()
