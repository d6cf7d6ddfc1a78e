"""Decides whether anything may be made between two real frames."""

from confvfi.analysis.cuts import is_cut
from confvfi.analysis.frame import Frame
from confvfi.analysis.text import is_text_change
from confvfi.timeline import TICKS_PER_MS, Reason

_TEXT_MEMORY = 300 * TICKS_PER_MS  # bridges the steps of a scroll in which little text shows


class CutDetector:
    """Says why nothing may be made between two frames, if so."""

    def __init__(self, *, fill_text: bool) -> None:
        self._fill_text = fill_text
        self._text_time = -_TEXT_MEMORY

    def __call__(self, before: Frame, after: Frame) -> Reason | None:
        if not self._fill_text and is_text_change(before.page, after.page):
            self._text_time = after.time
        if abs(after.time - self._text_time) < _TEXT_MEMORY:
            return Reason.SCREEN
        return Reason.CUT if is_cut(before.thumbnail, after.thumbnail) else None
