"""Finds where one tile of a gallery repeats its frames while another goes on."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.analysis.freeze_odds import FrameDelta, FreezeCandidate, stillness
from confvfi.analysis.masks import grow
from confvfi.analysis.repeats import FreezeFinder
from confvfi.media.regions import Box
from confvfi.timeline import CLOCK_RATE
from confvfi.timeline.scene import RenderRequest

_MEMORY = 2 * CLOCK_RATE  # for so long, a tile that froze alone is known to have its own timeline
_ALIVE = 1.0  # in 8-bit levels
_STOPPED = 1.7  # as `stillness`


class TileTimeline:
    """One tile's own frames. A freeze of the whole picture is left to `FreezeFinder`."""

    def __init__(self, tile: Box, tiles: tuple[Box, ...], *, fill_text: bool) -> None:
        self.tile, self._tiles = tile, tiles
        self._changes = ChangeDetector(fill_text=fill_text)
        self._earlier: Frame | None = None
        self._compared: Frame | None = None
        self._froze_at = -_MEMORY

    def repairs(self, frames: Iterable[Frame]) -> Iterator[RenderRequest[Frame] | None]:
        """For each frame, how to make the tile anew if it is a repeat."""
        tiles = (Frame(frame.decoded, frame.time, tile=self.tile) for frame in frames)
        before = None
        for after, repeats in FreezeFinder(self._can_fill).freezes(tiles):
            if before and repeats:
                span, past = after.time - before.time, self._earlier
                earlier = (past, (past.time - before.time) / span) if past else None
                for repeat in repeats:
                    yield RenderRequest(before, after, (repeat.time - before.time) / span, earlier)
            yield None
            self._earlier, before = before, after

    def _can_fill(self, freeze: FreezeCandidate) -> bool:
        before, after = freeze.before.frame, freeze.jump.frame
        if before.time - self._froze_at >= _MEMORY and not self._others_go_on(freeze):
            return False
        # Only the steps around freezes are compared, which costs little in a smooth tile.
        earlier = self._earlier
        if earlier and before is not self._compared and self._changes(earlier, before).reason:
            self._earlier = None
        self._compared, self._froze_at = after, after.time
        return self._changes(before, after).is_fillable

    def _others_go_on(self, freeze: FreezeCandidate) -> bool:
        frames = [
            Frame(step.frame.decoded, 0) for step in (freeze.before, *freeze.quiet, freeze.jump)
        ]
        steps = [FrameDelta.between(*pair) for pair in pairwise(frames)]
        labels = np.zeros(steps[0].energy.shape, np.uint8)  # 0 is what lies in no tile
        for label, tile in enumerate(self._tiles, 1):
            labels[tile.scaled(frames[0].picture.y.shape, labels.shape).slices] = label
        for label in {0, *labels.flat} - {1 + self._tiles.index(self.tile)}:
            elsewhere = grow((labels != label).view(np.uint8), 3, 3)
            *quiet, jump = (step.without(elsewhere) for step in steps)
            if min(step.peak for step in quiet) > _ALIVE and stillness(quiet, jump) < _STOPPED:
                return True
        return False
