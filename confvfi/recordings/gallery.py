"""Repairs the tiles of a gallery that freeze while others move, each on its own timeline."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from confvfi.analysis.frame import Frame
from confvfi.analysis.restoring import restore
from confvfi.analysis.tile_freezes import TileTimeline
from confvfi.analysis.tiles import Layout
from confvfi.inference.interpolator import Interpolator
from confvfi.media.frames import to_frame
from confvfi.media.regions import Box, crop, paste
from confvfi.recordings.summary import Summary
from confvfi.timeline import CLOCK_RATE


def repair_tiles(
    frames: Iterable[Frame], model: Interpolator, summary: Summary, *, fill_text: bool
) -> Iterator[Frame]:
    """The same frames at the same times. Only a tile's repeats are changed."""
    layout = Layout()

    def tiles_of(frame: Frame) -> tuple[Box, ...]:
        nonlocal layout
        layout = layout.then(frame)
        return tuple(tile.even for tile in layout.tiles)

    for tiles, run in groupby(frames, tiles_of):
        timelines = [TileTimeline(tile, tiles, fill_text=fill_text) for tile in tiles]
        yield from _repair(run, timelines, model, summary)


def _repair(
    frames: Iterator[Frame], timelines: list[TileTimeline], model: Interpolator, summary: Summary
) -> Iterator[Frame]:
    anchor = lru_cache(maxsize=4 * len(timelines))(lambda frame: model.prepare(frame.picture))
    frames, *copies = _branches(frames, 1 + len(timelines))
    plans = [timeline.repairs(copy) for timeline, copy in zip(timelines, copies, strict=True)]
    for frame in frames:
        repaired = frame
        for timeline, plan in zip(timelines, plans, strict=True):
            if request := next(plan):
                if repaired is frame:
                    copy = to_frame(frame.picture, frame.decoded)
                    repaired = Frame(copy, frame.time, frame.duration)
                before, after, t, past = request.before, request.after, request.t, request.earlier
                earlier = past and (anchor(past[0]), past[1])
                made = model.render(anchor(before), anchor(after), t, earlier)
                made = restore(made, before.picture, after.picture, t, None)
                paste(made, crop(repaired.picture, timeline.tile))
                summary.note_repair(timeline.tile, frame.time / CLOCK_RATE)
        yield repaired


def _branches(frames: Iterator[Frame], count: int) -> list[Iterator[Frame]]:
    """As `itertools.tee`, which keeps up to 57 frames that every branch has passed."""
    queues: list[deque[Frame]] = [deque() for _ in range(count)]

    def branch(own: deque[Frame]) -> Iterator[Frame]:
        while True:
            if not own:
                if (frame := next(frames, None)) is None:
                    return
                for queue in queues:
                    queue.append(frame)
            yield own.popleft()

    return [branch(queue) for queue in queues]
