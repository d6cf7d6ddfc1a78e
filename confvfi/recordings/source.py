"""Reads a video file as far as it can be read."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
from av.stream import Disposition

from confvfi.errors import ConfvfiError
from confvfi.media.limits import check_size
from confvfi.recordings.decoding import decode, decoder_for, open_input
from confvfi.recordings.filters import deinterlace

_MAX_HOLE_SECONDS = 3600
_SHORTFALL_SECONDS = 0.5
_TRAILER_BYTES = 64
_MAX_FRAMES_IN_DECODER = 64
_ONE_THREAD_PIXELS = 1280 * 720  # one decodes these far faster than they are filled, at less cost
# Recordings of calls change size as the bandwidth does, at key frames.
_RESIZING_CODECS = {"vp8", "vp9", "av1", "h264", "hevc", "mpeg2video"}


class Source:
    """The main video of a file. Damage is skipped, and described by `damage` afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.container = open_input(path)
        self.interlaced = False
        # Its demuxer calls the packet at every join corrupt, so the decoder is asked instead.
        self._is_ts = self.container.format.name == "mpegts"
        self._errors = 0
        self._read_seconds = 0.0
        self._read_bytes = 0
        self._read_every_packet = False
        try:
            self.stream = self._main_video()
            self._frames = deinterlace(self._decode())
            self.first = self._first_frame()
        except BaseException:
            self.close()
            raise
        self.start = (self.first.pts or 0) * (self.first.time_base or 0)

    def close(self) -> None:
        self.container.close()

    @property
    def _time_base(self) -> Fraction:
        return self.stream.time_base or Fraction(1)

    @property
    def seconds(self) -> float | None:
        """The length that the file declares. A browser's recording declares none."""
        return self.container.duration / av.time_base if self.container.duration else None

    def frames(self) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """Each frame once, with its seconds since the first."""
        yield self.first, Fraction(0)
        last, step = Fraction(0), 1 / (self.stream.guessed_rate or Fraction(30))
        for frame in self._frames:
            tick = frame.time_base or self._time_base
            if frame.pts is None:
                time = last + (frame.duration * tick or step)
            else:
                time = frame.pts * tick - self.start
            if time - last > _MAX_HOLE_SECONDS:
                raise ConfvfiError(
                    f"{self.path} jumps by more than an hour at {float(last):.1f} s; "
                    "its timestamps look damaged"
                )
            yield frame, time
            last = time

    def largest_size(self) -> tuple[int, int]:
        sizes = [(self.first.width, self.first.height)]
        if self.stream.codec.canonical_name in _RESIZING_CODECS:
            with open_input(self.path) as container, suppress(av.FFmpegError):
                stream = cast(av.VideoStream, container.streams[self.stream.index])
                for packet in container.demux(stream):
                    if packet.is_keyframe or not packet.size:
                        frames = decode(self.path, stream, packet) or []
                        sizes += [(frame.width, frame.height) for frame in frames]
        return max(sizes, key=lambda size: size[0] * size[1])

    @property
    def damage(self) -> str | None:
        if self._ends_early():
            seconds = self._read_seconds - self.start
            return f"the input is truncated; it was read up to {seconds:.1f} s"
        if self._errors:
            return f"the input is damaged; {self._errors} of its packets could not be read"
        return None

    def _ends_early(self) -> bool:
        if self.seconds is None or self.container.format.name == "yuv4mpegpipe":
            # Such a file has no index after its last packet, so a remainder is a cut-off one.
            return 0 < self._read_bytes < self.path.stat().st_size - _TRAILER_BYTES
        declared = self.seconds + min(0, self.start)  # a clock that will wrap starts below zero
        if self.container.format.name == "avi":  # FFmpeg shortens the duration to fit the file
            declared = float(self.stream.frames * self._time_base)
        return self._read_seconds < declared - _SHORTFALL_SECONDS and not self._read_every_packet

    def _main_video(self) -> av.VideoStream:
        videos = [
            stream
            for stream in self.container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        if not videos:
            raise ConfvfiError(f"{self.path} has no video that can be decoded")
        stream = max(videos, key=lambda video: video.width * video.height)
        check_size(self.path, stream.width, stream.height)
        stream.thread_type = "AUTO"
        if stream.codec.lossy and stream.width * stream.height <= _ONE_THREAD_PIXELS:
            stream.thread_count = 1
        return stream

    def _first_frame(self) -> av.VideoFrame:
        for frame in self._frames:
            return frame
        raise ConfvfiError(f"{self.path} has no video frame that can be decoded")

    def _decode(self) -> Iterator[av.VideoFrame]:
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        # Its frames are shown at its packets' times.
        slots: deque[int | None] = deque(maxlen=_MAX_FRAMES_IN_DECODER)
        decoder = decoder_for(self.stream)
        for packet in self._video_packets():
            if (frames := decode(self.path, decoder, packet)) is None:
                self._errors += 1
                continue
            if packet and self.container.format.name == "avi":
                slots.append(packet.dts)
            for frame in frames:
                if slots:
                    frame.pts = slots.popleft()
                self._errors += frame.is_corrupt and self._is_ts
                frame.time_base = self._time_base
                self.interlaced |= frame.interlaced_frame
                yield frame

    def _video_packets(self) -> Iterator["av.Packet[Any] | None"]:
        """Ends with the None that drains the decoder."""
        count = 0
        try:
            for packet in self.container.demux():
                if packet.size:
                    self._note(packet)
                    if packet.stream.index == self.stream.index:
                        count += 1
                        yield packet
        except av.FFmpegError:
            self._errors += 1
        self._read_every_packet = count == self.stream.frames
        yield None

    def _note(self, packet: "av.Packet[Any]") -> None:
        self._errors += packet.is_corrupt and not self._is_ts
        if packet.pos is not None:
            self._read_bytes = max(self._read_bytes, packet.pos) + packet.size
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None:
            end = (stamp + (packet.duration or 0)) * float(packet.time_base)
            self._read_seconds = max(self._read_seconds, end)
