"""Carries one sound or subtitle track into the output: copied if it may be, else converted."""

from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from fractions import Fraction
from typing import Any, Protocol, TypeAlias, cast

import av
from av.container import OutputContainer
from av.filter import Graph
from av.stream import Stream

from confvfi.recordings.formats import Container

Packet: TypeAlias = "av.Packet[Any]"
_BITS_PER_CHANNEL = 96_000
_SYNC_SECONDS = 0.03


class Track(Protocol):
    stream: Any

    def convert(self, packet: Packet) -> Iterable[Packet]:
        """Output packets for one that is already in output time. An empty one ends the track."""


def open_track(
    source: Stream, output: OutputContainer, container: Container, origin: Fraction
) -> Track | None:
    """None if the container has no place for it."""
    if source.codec_context is None:
        return None
    name = source.codec.canonical_name
    if isinstance(source, av.AudioStream) and container.audio_encoder:
        offset = (source.start_time or 0) * (source.time_base or 0) - origin
        in_sync = container.has_timestamps or abs(offset) < _SYNC_SECONDS
        if in_sync and any(fnmatch(name, pattern) for pattern in container.audio):
            return _Copied(source, output)
        return _ConvertedAudio(source, output, container.audio_encoder)
    if source.type == "subtitle" and name in container.subtitles:
        return _Copied(source, output)
    if source.type == "subtitle" and source.codec.text_sub and container.subtitle_encoder:
        return _ConvertedSubtitles(source, output, container.subtitle_encoder)
    return None


class _Copied:
    def __init__(self, source: Stream, output: OutputContainer) -> None:
        self.stream = output.add_stream_from_template(source)

    def convert(self, packet: Packet) -> Iterable[Packet]:
        if not packet.size:
            return []
        packet.stream = self.stream
        return [packet]


class _ConvertedAudio:
    def __init__(self, source: av.AudioStream, output: OutputContainer, encoder: str) -> None:
        rates = av.Codec(encoder, "w").audio_rates or [source.rate]
        rate = source.rate if source.rate in rates else 48_000
        self.stream: Any = output.add_stream(
            encoder,
            rate,
            layout=f"{source.channels}c",
            bit_rate=_BITS_PER_CHANNEL * source.channels,
        )
        self._source = source
        self._graph: Graph | None = None
        self._graph_input: tuple[str, str, int] | None = None

    def convert(self, packet: Packet) -> Iterable[Packet]:
        with suppress(av.InvalidDataError):  # the resampler puts silence in its place
            for frame in self._source.decode(packet):
                yield from self._encode(frame)
        if not packet.size:
            yield from self._drain(None)
            yield from self.stream.encode(None)

    def _encode(self, frame: av.AudioFrame) -> Iterable[Packet]:
        given = (frame.format.name, frame.layout.name, frame.rate)
        if given != self._graph_input:
            yield from self._drain(None)
            self._graph, self._graph_input = self._build(frame), given
        yield from self._drain(frame)

    def _build(self, frame: av.AudioFrame) -> Graph:
        """Resampling by timestamp keeps the sound in sync across a late start and holes."""
        start = ":first_pts=0" if self._graph is None else ""
        target = f"{self.stream.format.name}:{self.stream.rate}:{self.stream.layout.name}"
        graph = Graph()
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=frame.rate,
                format=frame.format,
                layout=frame.layout,
                time_base=self._source.time_base,
            ),
            graph.add("aresample", f"async=1:min_hard_comp={_SYNC_SECONDS}{start}"),
            graph.add("aformat", target),
            graph.add("abuffersink"),
        ).configure()
        return graph

    def _drain(self, frame: av.AudioFrame | None) -> Iterable[Packet]:
        if self._graph is None:
            return
        self._graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield from self.stream.encode(self._graph.pull())


class _ConvertedSubtitles:
    def __init__(self, source: Stream, output: OutputContainer, encoder: str) -> None:
        self._decoder = cast(Any, source.codec_context)
        self._decoder.open(strict=False)
        self.stream: Any = output.add_stream(encoder, time_base=Fraction(1, 1000))
        self._encoder = cast(Any, self.stream.codec_context)
        self._encoder.subtitle_header = self._decoder.subtitle_header

    def convert(self, packet: Packet) -> Iterable[Packet]:
        with suppress(av.InvalidDataError):
            if packet.size and (cue := self._decoder.decode2(packet)):
                converted = self._encoder.encode_subtitle(cue)
                converted.stream, converted.time_base = self.stream, packet.time_base
                converted.pts = converted.dts = packet.pts
                converted.duration = packet.duration
                yield converted
