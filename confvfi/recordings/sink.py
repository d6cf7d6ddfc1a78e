"""Encodes the output's video and writes it beside the input's other tracks."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from confvfi.analysis.frame import Frame
from confvfi.media.frames import COLOUR_TAGS, to_frame, to_picture
from confvfi.media.picture import Picture
from confvfi.recordings.conform import display_matrix
from confvfi.recordings.decoding import open_input
from confvfi.recordings.formats import Container
from confvfi.recordings.hdr import with_hdr
from confvfi.recordings.other_tracks import OtherTracks, copy_labels
from confvfi.recordings.source import Source
from confvfi.recordings.y4m import open_y4m


@dataclass(frozen=True)
class Encoding:
    container: Container
    encoder: str
    options: dict[str, str]
    fps: Fraction
    like: av.VideoFrame  # gives the size, pixel format and colour tags
    pixel_aspect: Fraction | None


@dataclass(frozen=True)
class Sink:
    write: Callable[[Frame | Picture], None]
    left_out: list[str]


class _Encoder:
    def __init__(
        self,
        stream: av.VideoStream,
        like: av.VideoFrame,
        other_tracks: OtherTracks,
        first_index: int,
    ) -> None:
        self._stream, self._like, self._other_tracks = stream, like, other_tracks
        self._index, self._interval = first_index, 1 / stream.codec_context.framerate

    def write(self, shown: Frame | Picture) -> None:
        frame = shown.decoded if isinstance(shown, Frame) else to_frame(shown, self._like)
        frame.pts, frame.duration, frame.time_base = self._index, 1, self._interval
        frame.pict_type = PictureType.NONE  # or the encoder would copy the input's frame types
        self._index += 1
        self._mux(frame)

    def finish(self) -> None:
        self._mux(None)
        self._other_tracks.write_until(math.inf)

    def _mux(self, frame: av.VideoFrame | None) -> None:
        output: Any = self._stream.container
        for packet in self._stream.encode(frame):
            self._other_tracks.write_until((packet.dts or 0) * float(self._interval))
            output.mux(packet)


@contextmanager
def open_sink(path: Path, source: Source, encoding: Encoding) -> Iterator[Sink]:
    container = encoding.container
    # Sound may begin before the first picture. The video then starts late by whole frames.
    start = Fraction(source.container.start_time or 0, av.time_base)
    has_sound = bool(container.audio and source.container.streams.audio)
    lead = max(0, round((source.start - start) * encoding.fps)) if has_sound else 0
    origin = source.start - lead / encoding.fps
    raw = container.video == ("raw",)
    header = BytesIO()  # of a raw file, FFmpeg writes only this
    target = header if raw else str(path)
    options = dict(container.options)
    if "movflags" in options and any("." in key for key in source.container.metadata):
        options["movflags"] += "+use_metadata_tags"  # a maker's, such as com.apple.quicktime.make
    with (
        open_input(source.path) as again,
        av.open(target, "w", container.muxer, container_options=options) as output,
    ):
        stream = _add_video(output, source, encoding)
        other_tracks = OtherTracks(again, source.stream.index, output, container, origin)
        output.start_encoding()
        if raw:
            aspect = encoding.pixel_aspect  # PyAV has no way to give it to this muxer
            tag = b" A%d:%d" % (aspect.as_integer_ratio() if aspect else (0, 0))
            text = header.getvalue().replace(b" A0:0", tag)
            with open_y4m(path, text, to_picture(encoding.like)) as y4m:
                yield Sink(lambda shown: y4m.write(_picture(shown)), other_tracks.left_out)
            return
        skipped = lead if container.has_timestamps else 0
        encoder = _Encoder(stream, encoding.like, other_tracks, skipped)
        for _ in range(lead - skipped):
            encoder.write(Frame(encoding.like, 0))
        yield Sink(encoder.write, other_tracks.left_out)
        encoder.finish()


def _picture(shown: Frame | Picture) -> Picture:
    return shown.picture if isinstance(shown, Frame) else shown


def _add_video(output: OutputContainer, source: Source, encoding: Encoding) -> av.VideoStream:
    os.environ.setdefault("SVT_LOG", "0")  # the AV1 encoder prints its settings otherwise
    like, container = encoding.like, encoding.container
    options = with_hdr(encoding.options, encoding.encoder, source.first)
    stream: Any = output.add_stream(encoding.encoder, encoding.fps, options)
    context = stream.codec_context
    context.width, context.height, context.pix_fmt = like.width, like.height, like.format.name
    context.time_base = stream.time_base = 1 / encoding.fps
    context.thread_type = "AUTO"
    for tag in COLOUR_TAGS:
        setattr(context, tag, getattr(like, tag))
    if encoding.pixel_aspect:
        context.sample_aspect_ratio = encoding.pixel_aspect
    if not container.has_timestamps:
        context.max_b_frames = 0
    if container.has_rotation:
        stream.set_display_matrix(display_matrix(source.first))
        if encoding.encoder == "libx265":
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default tag
    copy_labels(source.stream, stream)
    return stream  # type: ignore[no-any-return]
