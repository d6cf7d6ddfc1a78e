"""Brings every decoded frame to the one size, pixel format and orientation of the output."""

import struct

import av
from av.filter import Graph
from av.sidedata.sidedata import Type

Filter = tuple[str, str | None]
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
        self._size, self._pixels, self._turns = size, pixels, turns
        self._graph: Graph | None = None
        self._graph_input: tuple[int, int, str] | None = None

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        given = (frame.width, frame.height, frame.format.name)
        if given == (*self._size, self._pixels) and not self._turns:
            return frame
        if self._graph is None or given != self._graph_input:
            self._graph, self._graph_input = self._build(frame), given
        self._graph.vpush(frame)
        return self._graph.vpull()

    def _build(self, frame: av.VideoFrame) -> Graph:
        width, height = self._size
        if frame.format.is_rgb or frame.format.has_palette:
            colour = "out_color_matrix=bt709:out_range=tv"
        else:
            colour = "out_range=pc" if frame.color_range == _FULL_RANGE else "out_range=tv"
        scale, bars = f"{width}:{height}:{colour}", []
        if abs(frame.width * height / (frame.height * width) - 1) > 0.02:
            scale += ":force_original_aspect_ratio=decrease:force_divisible_by=2"
            bars = [("pad", f"{width}:{height}:-1:-1"), ("scale", f"{width}:{height}")]
        # The last copy makes the rows of a flipped picture run forwards again.
        steps = [("scale", scale), *bars, *self._turns, ("format", self._pixels), ("copy", None)]
        graph = Graph()
        inlet = graph.add(
            "buffer",
            video_size=f"{frame.width}x{frame.height}",
            pix_fmt=frame.format.name,
            time_base="1/1000",
            colorspace=str(frame.colorspace),
            range=str(frame.color_range),
        )
        filters = [graph.add(name, arguments) for name, arguments in steps]
        graph.link_nodes(inlet, *filters, graph.add("buffersink")).configure()
        return graph
