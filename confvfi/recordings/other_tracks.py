"""Everything in a file but its pictures: sound, subtitles, chapters, fonts and tags."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from confvfi.recordings.formats import Container
from confvfi.recordings.tracks import Packet, Track, open_track

# These describe the bytes of the old file.
_STALE_TAGS = (
    *("DURATION", "BPS", "NUMBER_OF_", "_STATISTICS", "ENCODER", "VENDOR_ID", "ALPHA_MODE"),
    *("MAJOR_BRAND", "MINOR_VERSION", "COMPATIBLE_BRANDS"),
)
_PRE_ROLL_SECONDS = 0.03  # a sound decoder needs the packet before the first one heard


def copy_labels(source: Stream, target: Stream) -> None:
    target.disposition = source.disposition
    target.metadata.update(lasting_tags(source.metadata))


class OtherTracks:
    """Reads the input a second time, in step with the output, so that nothing queues up.

    `origin` is the time in the input that becomes zero in the output.
    """

    def __init__(
        self,
        source: InputContainer,
        video_index: int,
        output: OutputContainer,
        container: Container,
        origin: Fraction,
    ) -> None:
        self.left_out: list[str] = []
        self._source, self._output, self._origin = source, output, origin
        self._tracks: dict[int, Track] = {}
        for stream in source.streams:
            if stream.type == "attachment" and container.muxer == "matroska":
                output.add_stream_from_template(stream)
            elif track := open_track(stream, output, container, origin):
                copy_labels(stream, track.stream)
                self._tracks[stream.index] = track
            elif stream.index != video_index and not _is_rewritten(stream):
                self.left_out.append(f"{stream.type} track {stream.index}")
        output.metadata.update(lasting_tags(source.metadata))
        if container.has_timestamps:
            self._copy_chapters()
        elif source.chapters():
            self.left_out.append("chapters")
        self._packets = self._in_output_time() if self._tracks else iter(())
        self._seconds = 0.0

    def write_until(self, seconds: float) -> None:
        while self._seconds <= seconds and (packet := next(self._packets, None)) is not None:
            if packet.dts is not None:
                self._seconds = packet.dts * float(packet.time_base)
            for converted in self._tracks[packet.stream.index].convert(packet):
                self._output.mux(converted)

    def _in_output_time(self) -> Iterator[Packet]:
        streams = [self._source.streams[index] for index in self._tracks]
        clocks = {stream.index: _Clock(stream, self._origin) for stream in streams}
        with suppress(av.FFmpegError):  # the video's reader meets the same damage and reports it
            for packet in self._source.demux(streams):
                if packet.size and clocks[packet.stream.index].retime(packet):
                    yield packet
        for stream in streams:
            end: Packet = av.Packet()
            end.stream = stream
            yield end

    def _copy_chapters(self) -> None:
        chapters = self._source.chapters()
        for chapter in chapters:
            shift = round(self._origin / (chapter["time_base"] or 1))
            chapter["start"] = max(0, chapter["start"] - shift)
            chapter["end"] = max(0, chapter["end"] - shift)
        self._output.set_chapters(chapters)


class _Clock:
    """Moves one track's packets into output time."""

    def __init__(self, stream: Stream, origin: Fraction) -> None:
        self._tick = stream.time_base or Fraction(1)
        self._shift = -round(origin / self._tick)
        # Muxers refuse sound that stands still, and most count its time in samples.
        rate = stream.rate if isinstance(stream, av.AudioStream) else 0
        self._least_step = math.ceil(1 / (rate * self._tick)) if rate else 0
        self._last: int | None = None

    def retime(self, packet: Packet) -> bool:
        """False for a packet from before the start, which a trimmed MP4 holds but hides."""
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return True
        stamp, duration = stamp + self._shift, packet.duration or 0
        if self._last is None:
            if (stamp + duration) * self._tick < -_PRE_ROLL_SECONDS:
                return False
        elif (self._last - stamp) * self._tick > 1:  # the clock started again, as in joined files
            self._shift += self._last + duration - stamp
            stamp = self._last + duration
        else:
            stamp = max(stamp, self._last + self._least_step)
        packet.pts = packet.dts = self._last = stamp
        return True


def _is_rewritten(stream: Stream) -> bool:
    """An MP4's timecode and chapters are tracks too, which its muxer makes anew."""
    return stream.type == "data" and ("timecode" in stream.metadata or stream.name == "bin_data")


def lasting_tags(tags: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.upper().startswith(_STALE_TAGS)}
