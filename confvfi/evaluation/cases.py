"""One scoring task: some frames are given, and others must be restored."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.media.colour import Image
from confvfi.media.picture import Picture

_STRIDES = {"half": 2, "third": 3}
PATTERNS = (*_STRIDES, "bursts")


@dataclass(frozen=True)
class MissingFrame:
    """A missing frame and the given frames around it, by index."""

    index: int
    before: int
    after: int
    earlier: int | None
    later: int | None = None

    def time_of(self, index: int) -> float:
        return (index - self.before) / (self.after - self.before)

    @property
    def t(self) -> float:
        return self.time_of(self.index)


@dataclass(frozen=True)
class Case:
    group: str  # a drop pattern, or a data set
    name: str
    pictures: Sequence[Picture]
    kept: Sequence[int]
    to_rgb: Callable[[Picture], Image]
    in_rgb: bool = False  # images are scored in RGB, as papers do, and videos on luma
    first_scored: int = 0
    two_way: bool = False  # models also get the frame after a gap's last, as in a file
    warning: str | None = None

    def gaps(self) -> Iterator[MissingFrame]:
        earliers = [None, *self.kept]
        laters = [*self.kept[2:], None] if self.two_way else [None] * len(self.kept)
        for (before, after), earlier, later in zip(
            pairwise(self.kept), earliers, laters, strict=False
        ):
            for index in range(max(before + 1, self.first_scored), after):
                yield MissingFrame(index, before, after, earlier, later)


def busiest_window(before: Picture, after: Picture, side: int) -> tuple[slice, ...]:
    """The square in which most moves."""
    change = cv2.absdiff(before.y, after.y).astype(np.float32)
    reach = 3 * side // 4 | 1
    centre = cv2.minMaxLoc(cv2.blur(change, (reach, reach)))[3][::-1]
    starts = (
        max(0, min(c - side // 2, n - side)) for c, n in zip(centre, change.shape, strict=True)
    )
    return tuple(slice(start, start + side) for start in starts)


def kept_indices(pattern: str, count: int) -> list[int]:
    """Every second frame, every third, or runs of 2-5 with 1-4 lost between them."""
    if pattern in _STRIDES:
        return list(range(0, count, _STRIDES[pattern]))
    if pattern not in PATTERNS:
        raise ConfvfiError(f"no drop pattern {pattern!r}: use {', '.join(PATTERNS)}")
    lengths, arrived = random.Random(0), list[bool]()
    while len(arrived) < count:
        arrived += [True] * lengths.randint(2, 5) + [False] * lengths.randint(1, 4)
    return [index for index in range(count) if arrived[index]]
