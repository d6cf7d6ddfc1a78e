"""Fills one file. Decoding, inference and encoding each have a thread."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from pathlib import Path

import av

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.errors import ConfvfiError, reporting_memory_errors
from confvfi.inference.interpolator import Interpolator, load_interpolator
from confvfi.media.frames import is_rgb
from confvfi.media.picture import Picture
from confvfi.media.rates import MAX_FPS, frame_rate
from confvfi.models.registry import FAST_PATH
from confvfi.recordings import formats, notes
from confvfi.recordings.conform import EVEN_SIZE, Conformer, display_matrix, turning_filters
from confvfi.recordings.filler import plan, render, spread_ties, without_repeats
from confvfi.recordings.gallery import repair_tiles
from confvfi.recordings.outputs import whole_file
from confvfi.recordings.overlap import ahead
from confvfi.recordings.sink import Encoding, open_sink
from confvfi.recordings.source import Source
from confvfi.recordings.summary import Summary
from confvfi.timeline import CLOCK_RATE

_USUAL_FPS = Fraction(30)
_BATCH_PIXELS, _LONGEST_BATCH = 8_000_000, 12  # that pass from one thread to the next at once

Progress = Callable[[float, float | None], None]  # seconds written, and in all if that is known


@dataclass(frozen=True)
class FillOptions:
    """As the options of `confvfi fill`."""

    fps: Fraction | float | str | None = None
    model: str = "auto"
    device: str = "auto"
    budget_ms: float | None = None
    codec: str | None = None
    crf: int | None = None
    keep_repeats: bool = False
    fill_text: bool = False
    overwrite: bool = False
    two_way: bool | None = None


@reporting_memory_errors()
def fill_file(
    source_path: str | PathLike[str],
    target: str | PathLike[str],
    options: FillOptions = FillOptions(),
    progress: Progress = lambda done, total: None,
) -> Summary:
    started = time.monotonic()
    source_path, target = Path(source_path), Path(target)
    container = formats.container_for(target)
    with closing(Source(source_path)) as source:
        if target.exists() and target.samefile(source_path):
            raise ConfvfiError(f"{target} is the input; give the output another name")
        try:
            with whole_file(target, overwrite=options.overwrite) as scratch:
                encoding, conform = _choose_encoding(source, container, options)
                model = load_interpolator(options.model, options.device)
                summary = Summary(model.name, model.device, float(encoding.fps))
                with open_sink(scratch, source, encoding) as sink:
                    real = _real_frames(source, conform, summary)
                    with closing(_fill(real, model, encoding, options, summary)) as frames:
                        for frame in frames:
                            sink.write(frame)
                            summary.output_frames += 1
                            progress(summary.output_frames / summary.fps, source.seconds)
                lost = notes.left_out(source, scratch, encoding, sink.left_out)
        except MemoryError:
            raise  # FFmpeg's is an FFmpegError too
        except av.FFmpegError as error:
            reason = f"{error.strerror} (with {container.muxer})"
            raise ConfvfiError(f"cannot write {target}: {reason}") from error
        summary.damaged = source.damage is not None
        summary.notes = [source.damage] if source.damage else []
        summary.notes += lost + notes.changes(source, conform, encoding, summary)
    summary.seconds_taken = round(time.monotonic() - started, 2)
    return summary


def _choose_encoding(
    source: Source, container: formats.Container, options: FillOptions
) -> tuple[Encoding, Conformer]:
    codec = formats.choose_codec(container, source.stream, options.codec)
    settings = formats.encoder_options(codec, options.crf)
    size = source.largest_size()
    turns = [] if container.has_rotation else turning_filters(display_matrix(source.first))
    aspect = source.stream.sample_aspect_ratio
    if aspect and aspect != 1 and not formats.holds_pixel_aspect(container, codec):
        if codec.crf is not None:  # whoever chose a lossless codec wants the samples kept
            turns.insert(0, ("scale", f"{2 * max(1, round(size[0] * aspect / 2))}:{size[1]}"))
        aspect = None
    if aspect and "transpose" in dict(turns):
        aspect = 1 / aspect
    padded = size
    if codec.even_sizes and is_rgb(source.first.format) and (size[0] % 2 or size[1] % 2):
        turns += [("format", "yuv444p"), EVEN_SIZE]
        padded = size[0] + size[0] % 2, size[1] + size[1] % 2
    conform = Conformer(size, formats.choose_pixels(codec, source.first.format, padded), turns)
    fps = _default_fps(source) if options.fps is None else frame_rate(options.fps)
    return Encoding(container, codec.encoder, settings, fps, conform(source.first), aspect), conform


def _default_fps(source: Source) -> Fraction:
    """Never so low that a fast video would lose frames."""
    own = (source.stream.average_rate or Fraction(0)) * (2 if source.interlaced else 1)
    return own.limit_denominator(1001) if _USUAL_FPS + 1 < own <= MAX_FPS else _USUAL_FPS


def _real_frames(source: Source, conform: Conformer, summary: Summary) -> Iterator[Frame]:
    for frame, seconds in source.frames():
        summary.input_frames += 1
        duration = frame.duration * (frame.time_base or 0)
        yield Frame(conform(frame), round(seconds * CLOCK_RATE), round(duration * CLOCK_RATE))


def _fill(
    real: Iterator[Frame],
    model: Interpolator,
    encoding: Encoding,
    options: FillOptions,
    summary: Summary,
) -> Generator[Frame | Picture, None, None]:
    fps, pixels = encoding.fps, encoding.like.width * encoding.like.height
    batch = min(_LONGEST_BATCH, 1 + _BATCH_PIXELS // pixels)
    changes = ChangeDetector(fill_text=options.fill_text)
    two_way = model.recipe != FAST_PATH if options.two_way is None else options.two_way
    two_way &= options.budget_ms is None
    with ahead(spread_ties(real, round(CLOCK_RATE / fps)), batch) as frames:
        if not options.keep_repeats:
            if options.budget_ms is None:
                frames = repair_tiles(frames, model, summary, fill_text=options.fill_text)
            frames = without_repeats(frames, changes, summary)
        slots = plan(frames, fps, options.budget_ms, changes)
        with ahead(render(slots, model, summary, two_way=two_way), batch) as shown:
            yield from shown
