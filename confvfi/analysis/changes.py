"""Decides what may be made between two real frames: all of a picture, parts of it, or nothing."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from confvfi.analysis.cuts import Patches, patch_change
from confvfi.analysis.frame import Frame
from confvfi.analysis.jumps import MIN_MOVED, Step
from confvfi.analysis.masks import above, boxes, grow
from confvfi.analysis.screens import ScreenDetector
from confvfi.analysis.text import changed_text, has_lines, is_drawn
from confvfi.analysis.tiles import Layout
from confvfi.media.regions import Box, Mask, resize_mask
from confvfi.timeline import CLOCK_RATE, Reason

_FADING = 0.8  # of remembered motion, at each step
_FIRST_MARGIN = 1.5  # one step alone shows too little of what moves
_GROWTH, _SHORTEST, _LONGEST = 0.6, 1 / 60, 0.5  # change grows as this power of such seconds
_MOVING = 2.0  # in 8-bit levels
_SUDDEN_TILE = MIN_MOVED / 4  # the share of a picture that is worth a look for tiles
_MOSTLY = 0.7


class Change(NamedTuple):
    reason: Reason | None = None  # why nothing may be made
    held: Mask | None = None  # or else the parts that must not be

    @property
    def is_fillable(self) -> bool:
        return self.reason is None and self.held is None


class ChangeDetector:
    """Takes a stream's steps in order. A shallow copy can try one and leave this as it was."""

    def __init__(self, *, fill_text: bool) -> None:
        self.screen: ScreenDetector | None = None
        self._fill_text = fill_text
        self._motion: Patches | None = None  # of late, for each second
        self._layout = Layout()

    def look(self, frame: Frame) -> None:
        if not self._fill_text:
            self.screen = self.screen.then(frame) if self.screen else ScreenDetector.first(frame)

    def __call__(self, before: Frame, after: Frame) -> Change:
        self.look(after if self.screen else before)
        moved = patch_change(before.thumbnail, after.thumbnail)
        expected = self._expect(moved, after.time - before.time)
        moving = above(moved, _MOVING)
        if not moving.any():
            return Change()
        first, second = (replace(frame.picture, y=frame.thumbnail) for frame in (before, after))
        step, held = Step(first, second, moved, expected), None
        if self.screen and (held := _held_text(before, after, moving, self.screen)) is not None:
            step = step.without(held)
            if step.moved.max() <= _MOVING:
                return Change(Reason.SCREEN)
        return self._with_cuts(step, after, held)

    def _expect(self, moved: Patches, ticks: int) -> Patches | None:
        """The change that recent steps lead one to expect of this one, which then joins them."""
        seconds = min(max(ticks / CLOCK_RATE, _SHORTEST), _LONGEST)
        scale, recent = seconds**_GROWTH, self._motion
        if recent is None or recent.shape != moved.shape:
            self._motion = _FIRST_MARGIN * moved / scale
            return None
        self._motion = np.maximum(moved / scale, _FADING * recent)
        return np.asarray(recent * scale)

    def _with_cuts(self, step: Step, after: Frame, held: Mask | None) -> Change:
        shape, broken = after.picture.y.shape, step.is_broken()
        cut: list[Box] = []
        if broken or step.sudden >= _SUDDEN_TILE:
            self._layout = self._layout.then(after)
            cut = [tile for tile in self._layout.tiles if step.within(tile, shape).is_broken()]
        if not cut:
            return Change(Reason.CUT) if broken else Change(held=held)
        held = np.zeros(shape, np.uint8) if held is None else resize_mask(held, shape)
        for tile in cut:
            held[tile.slices] = 1
        if held.mean() > _MOSTLY or (broken and step.without(held).is_broken()):
            return Change(Reason.CUT)
        return Change(held=held)


def _held_text(before: Frame, after: Frame, moving: Mask, screen: ScreenDetector) -> Mask | None:
    """Text that changed, and on a page whatever else is drawn. It has the shape of `Page.rows`."""
    held = changed_text(before.page, after.page)
    if not screen.is_page:
        return held
    shape, camera = after.page.rows.shape, resize_mask(screen.camera, moving.shape)
    if held is None:
        held = np.zeros(shape, np.uint8)
    elif screen.is_pure or has_lines(held):  # pictures scroll with the text
        held[:] = 1
    for part in boxes(grow(moving, 3, 3)):
        area = part.scaled(moving.shape, shape)
        if not camera[part.slices].any() and is_drawn(before.page, after.page, area):
            held[area.slices] = 1
    if held.all():
        for part in boxes(camera):
            held[part.scaled(moving.shape, shape).slices] = 0
    return held if cv2.hasNonZero(held) else None
