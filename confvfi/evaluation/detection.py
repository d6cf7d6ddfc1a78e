"""Measures analysis on smooth, uncut clips, into which it puts cuts, repeats and captions.

python -m confvfi.evaluation.detection CLIP...
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean

import av
import cv2
import typer

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.evaluation import staging
from confvfi.inference.interpolator import Interpolator, load_interpolator
from confvfi.media.frames import to_frame, to_picture
from confvfi.media.picture import Picture
from confvfi.media.regions import crop
from confvfi.media.transmission import CODECS, transmit
from confvfi.recordings.filler import without_repeats
from confvfi.recordings.gallery import repair_tiles
from confvfi.recordings.source import Source
from confvfi.recordings.summary import Summary
from confvfi.timeline import CLOCK_RATE

_FPS, _KBPS, _FRAMES, _JUMP, _MAX_PIXELS = 30, 800, 90, 90, 640 * 400
_TILES = staging.grid(2, 2, 0)
Clip = Sequence[Picture]
Results = Iterator[tuple[str, float]]  # a measure, and one trial's outcome


def cuts(clips: Sequence[Clip], codec: str) -> Results:
    """In the first clip, at 15, 10 and 5 fps. The others stand in after a cut."""
    own, other = _received(clips[0], codec), clips[1]
    meeting = [staging.gallery(people, _TILES) for people in zip(*clips[:4], strict=False)]
    meeting = _received(meeting[:_FRAMES], codec)
    for step in 2, 3, 6:
        for n, detector, before in _walk(own[:_FRAMES], step):
            after = own[n]
            trials = {"false holds: one person": after}
            if n % 18 == 0:
                stranger = staging.fitted(other[n % len(other)], after.width, after.height)
                trials["cuts found: another scene"] = stranger
                trials["cuts found: another middle, same edges"] = staging.inlaid(stranger, after)
                trials["cuts found: a flash"] = staging.with_flash(after, 60)
                trials["cuts found: a new caption"] = staging.with_caption(after, n)
                if n + _JUMP < len(own):
                    trials["cuts found: 3 s left out"] = own[n + _JUMP]
            for name, picture in trials.items():
                yield name, not copy(detector)(before, _frame(picture, n)).is_fillable
        for n, detector, before in _walk(meeting, step):
            trials = {"false holds: a gallery": meeting[n]}
            if n % 18 == 0:
                people = [clips[4][0], *(crop(meeting[n], tile) for tile in _TILES[1:])]
                trials["cuts found: one tile"] = staging.gallery(people, _TILES)
            for name, picture in trials.items():
                yield name, not copy(detector)(before, _frame(picture, n)).is_fillable


def repeats(clip: Clip, codec: str) -> Results:
    clip = clip[:_FRAMES]
    for name, shown in _patterns(len(clip)).items():
        dropped = _dropped(_received([clip[n] for n in shown], codec))
        for n, (last, own) in enumerate(pairwise(shown), 1):
            measure = f"repeats found: {name}" if last == own else "replaced: among repeats"
            yield measure, n in dropped
    on = [n // 12 % 2 for n in range(len(clip))]
    for name, pictures in {
        "smooth video": clip,
        "a caption": [staging.with_caption(p, n // 12) if on[n] else p for n, p in enumerate(clip)],
        "a blinking dot": [staging.with_dot(p, 8) if on[n] else p for n, p in enumerate(clip)],
    }.items():
        dropped = _dropped(_received(pictures, codec))
        yield from ((f"replaced: {name}", n in dropped) for n in range(len(clip)))


def gallery(clips: Sequence[Clip], codec: str, model: Interpolator) -> Results:
    """The first clip's tile is choppy, and three others are smooth."""
    count, (choppy, *smooth) = min(_FRAMES, *map(len, clips[:4])), _TILES
    truth = [staging.fitted(picture, choppy.width, choppy.height) for picture in clips[0][:count]]
    for name in "10 fps", "lone freezes":
        shown = _patterns(count)[name]
        people = ([truth[shown[n]], *(clip[n] for clip in clips[1:4])] for n in range(count))
        given = _received([staging.gallery(each, _TILES) for each in people], codec)
        frames = map(_frame, given, range(count))
        made = list(repair_tiles(frames, model, _summary(), fill_text=False))
        dropped = _dropped([frame.picture for frame in made])
        for n, (new, old) in enumerate(zip((frame.picture for frame in made), given, strict=True)):
            for tile in smooth:
                kept = n not in dropped and crop(new, tile).same_samples(crop(old, tile))
                yield "replaced: smooth tiles", not kept
            if shown[n] != n:
                after, before = (cv2.PSNR(crop(p, choppy).y, truth[n].y) for p in (new, old))
                yield f"dB gained by a tile: {name}", after - before
                yield f"repeats found: a tile, {name}", after != before


def _patterns(count: int) -> dict[str, list[int]]:
    """For each frame, the one that a recorder shows in its place."""
    rng = random.Random(0)

    def freezes(smooth: tuple[int, int], frozen: tuple[int, int]) -> list[int]:
        shown: list[int] = []
        while len(shown) < count:
            shown += range(len(shown), len(shown) + rng.randint(*smooth))
            shown += shown[-1:] * rng.randint(*frozen)
        return shown[:count]

    return {
        "15 fps": [n // 2 * 2 for n in range(count)],
        "10 fps": [n // 3 * 3 for n in range(count)],
        "24 fps": [n * 4 // 5 for n in range(count)],
        "bursts": freezes((2, 5), (1, 4)),
        "lone freezes": freezes((15, 25), (3, 12)),
    }


def _walk(clip: Clip, step: int) -> Iterator[tuple[int, ChangeDetector, Frame]]:
    """Each next frame's number, with a detector that has seen those up to the last one."""
    detector, before = ChangeDetector(fill_text=False), _frame(clip[0], 0)
    for n in range(step, len(clip), step):
        yield n, detector, before
        detector(before, before := _frame(clip[n], n))


def _dropped(clip: Clip) -> set[int]:
    frames, changes = list(map(_frame, clip, range(len(clip)))), ChangeDetector(fill_text=False)
    kept = set()
    for before, after in pairwise(without_repeats(frames, changes, _summary())):
        changes(before, after)
        kept |= {before, after}
    return {n for n, frame in enumerate(frames) if frame not in kept}


def _received(clip: Clip, codec: str) -> list[Picture]:
    return transmit(clip, codec, _KBPS, _FPS)


def _frame(picture: Picture, number: int) -> Frame:
    return Frame(to_frame(picture, av.VideoFrame(2, 2, "yuv420p")), number * CLOCK_RATE // _FPS)


def _summary() -> Summary:
    return Summary("", "", _FPS)


def _read(path: Path) -> list[Picture]:
    with closing(Source(path)) as source:
        first = source.first
        scale = min(1, (_MAX_PIXELS / (first.width * first.height)) ** 0.5)
        size = int(first.width * scale) // 2 * 2, int(first.height * scale) // 2 * 2
        frames = islice(source.frames(), _FRAMES + _JUMP)
        return [to_picture(frame.reformat(*size, "yuv420p")) for frame, _ in frames]


def main(paths: list[Path]) -> None:
    """Print the mean of each measure. The clips take the encoders by turns."""
    if len(paths) < 5:
        raise typer.BadParameter("give five clips or more, of different scenes")
    clips, model, outcomes = list(map(_read, paths)), load_interpolator(), defaultdict(list)
    for n, clip in enumerate(clips):
        turn, codec = clips[n:] + clips[:n], list(CODECS)[n % len(CODECS)]
        for name, outcome in (
            *cuts(turn, codec),
            *repeats(clip, codec),
            *gallery(turn, codec, model),
        ):
            outcomes[name].append(outcome)
    for name, values in sorted(outcomes.items()):
        typer.echo(f"{name:44}{fmean(values):8.4f}{sum(values):8.0f} of {len(values)}")


if __name__ == "__main__":
    typer.run(main)
