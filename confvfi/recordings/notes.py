"""What the user is told of everything that an output lost or changed."""

from pathlib import Path

from confvfi.recordings.conform import Conformer
from confvfi.recordings.decoding import open_input
from confvfi.recordings.hdr import lost_side_data
from confvfi.recordings.other_tracks import lasting_tags
from confvfi.recordings.sink import Encoding
from confvfi.recordings.source import Source
from confvfi.recordings.summary import Summary


def left_out(source: Source, target: Path, encoding: Encoding, tracks: list[str]) -> list[str]:
    lost = [*tracks, *lost_side_data(encoding.encoder, source.first)]
    if encoding.container.audio and (tags := lasting_tags(source.container.metadata)):
        with open_input(target) as written:  # only a muxer knows which tags it takes
            kept = {key.lower() for key in written.metadata}
        lost += [f"the tag {key!r}" for key in tags if key.lower() not in kept]
    return [f"left out, as the output has no place for them: {', '.join(lost)}"] if lost else []


def changes(source: Source, conform: Conformer, encoding: Encoding, summary: Summary) -> list[str]:
    surplus = summary.input_frames - summary.repeats_replaced - summary.real
    aspect = "the pictures were stretched" if "crf" in encoding.options else "it was lost"
    before, after = source.first.format.name, encoding.like.format.name
    size = f"{encoding.like.width}x{encoding.like.height}"
    notes = {
        f"{surplus} frames came faster than {summary.fps:.5g} fps and were left out": surplus,
        f"the output has no place for a pixel aspect, so {aspect}": (
            (source.stream.sample_aspect_ratio or 1) != 1 and not encoding.pixel_aspect
        ),
        f"pixels were converted from {before} to {after} to suit the codec": (
            before.replace("yuvj", "yuv") != after.replace("yuvj", "yuv")
        ),
        "the input is interlaced, so each field became a frame": source.interlaced,
        "transparency is not kept, so what was transparent is black": conform.flattened,
        f"the picture changes size, so it was scaled to {size} throughout": conform.resized,
        f"the picture was padded to {size}, as players need an even size": conform.padded,
    }
    return [note for note, applies in notes.items() if applies]
