"""Brings every decoded frame to the one size, pixel format and orientation of the output."""

import struct

import av
from av.filter import Graph
from av.sidedata.sidedata import Type

from confvfi.media.frames import is_rgb
from confvfi.recordings.filters import Filter, filter_graph, shape

EVEN_SIZE: Filter = ("pad", "ceil(iw/2)*2:ceil(ih/2)*2")
# The result is labelled as straight alpha, or the next conversion would undo it.
_ONTO_BLACK: list[Filter] = [("premultiply", "inplace=1"), ("setparams", "alpha_mode=straight")]
_FULL_RANGE = 2


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    """How a player should turn or mirror the frame, as FFmpeg's nine integers."""
    data = frame.side_data.get(Type.DISPLAYMATRIX)
    return struct.unpack("9i", bytes(data)) if data else None


def turning_filters(matrix: tuple[int, ...] | None) -> list[Filter]:
    """The filters that do what the matrix says, to the nearest quarter turn."""
    if matrix is None:
        return []
    a, b, _, c, d = matrix[:5]
    transposed = abs(b) > abs(a)
    across, down = (c, b) if transposed else (a, d)
    steps: list[tuple[Filter, bool]] = [
        (("transpose", "cclock_flip"), transposed),
        (("hflip", None), across < 0),
        (("vflip", None), down < 0),
    ]
    return [step for step, needed in steps if needed]


class Conformer:
    """A frame that fits already is returned as it is. Another shape gets black bars."""

    def __init__(self, size: tuple[int, int], pixels: str, turns: list[Filter]) -> None:
        self.flattened = self.resized = False
        self.padded = EVEN_SIZE in turns
        self._size, self._pixels, self._turns = size, pixels, turns
        self._graph: Graph | None = None
        self._graph_input: tuple[int, int, str] | None = None

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        if shape(frame) == (*self._size, self._pixels) and not self._turns:
            return frame
        self.resized |= (frame.width, frame.height) != self._size
        if _has_alpha(frame.format) and not self.flattened:
            self.flattened = bool(frame.to_ndarray(format="rgba")[..., 3].min() < 255)
            self._graph = None if self.flattened else self._graph
        if self._graph is None or shape(frame) != self._graph_input:
            self._graph, self._graph_input = filter_graph(frame, self._steps(frame)), shape(frame)
        self._graph.vpush(frame)
        return self._graph.vpull()

    def _steps(self, frame: av.VideoFrame) -> list[Filter]:
        width, height = self._size
        if is_rgb(frame.format):
            colour = "out_color_matrix=bt709:out_range=tv"
        else:
            colour = "out_range=pc" if frame.color_range == _FULL_RANGE else "out_range=tv"
        scale, bars = f"{width}:{height}:{colour}", []
        if abs(frame.width * height / (frame.height * width) - 1) > 0.02:
            scale += ":force_original_aspect_ratio=decrease:force_divisible_by=2"
            bars = [("pad", f"{width}:{height}:-1:-1"), ("scale", f"{width}:{height}")]
        flatten = _ONTO_BLACK if self.flattened and _has_alpha(frame.format) else []
        # The last copy makes the rows of a flipped picture run forwards again.
        last = [("format", self._pixels), ("copy", None)]
        return [*flatten, ("scale", scale), *bars, *self._turns, *last]


def _has_alpha(pixels: av.VideoFormat) -> bool:
    return pixels.has_palette or any(component.is_alpha for component in pixels.components)
