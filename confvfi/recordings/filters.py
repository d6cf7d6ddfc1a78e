"""FFmpeg's video filters."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
from av.filter import Graph

Filter = tuple[str, str | None]


def filter_graph(like: av.VideoFrame, steps: list[Filter]) -> Graph:
    graph = Graph()
    inlet = graph.add(
        "buffer",
        video_size=f"{like.width}x{like.height}",
        pix_fmt=like.format.name,
        time_base=str(like.time_base or "1/1000"),
        colorspace=str(like.colorspace),
        range=str(like.color_range),
    )
    filters = [graph.add(name, arguments) for name, arguments in steps]
    graph.link_nodes(inlet, *filters, graph.add("buffersink")).configure()
    return graph


def shape(frame: av.VideoFrame) -> tuple[int, int, str]:
    """What a graph is built for."""
    return frame.width, frame.height, frame.format.name


def deinterlace(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A frame for each field of the interlaced ones, in a time base that is twice as fine."""
    for (interlaced, _), run in groupby(frames, lambda f: (f.interlaced_frame, shape(f))):
        yield from (_fields if interlaced else iter)(run)


def _fields(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    first = next(frames)
    graph = filter_graph(first, [("bwdif", "mode=send_field")])
    for frame in chain([first], frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
