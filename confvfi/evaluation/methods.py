"""The ways to restore a case: a model, or one of its peers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import av
import cv2
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

from confvfi.evaluation.cases import Case, MissingFrame
from confvfi.inference.interpolator import Anchor, Interpolator, Neighbour
from confvfi.media.fade import cross_fade
from confvfi.media.frames import to_frame, to_picture
from confvfi.media.picture import Picture, Plane

# Gives one picture for each of the case's gaps, in order.
Method = Callable[[Case], Iterator[Picture]]
Arguments = tuple[Anchor, Anchor, float, Neighbour, Neighbour]

_MINTERPOLATE = "fps=1:mi_mode=mci:mc_mode=aobmc:me_mode=bidir:vsbmc=1:scd=none"


def arguments_for(model: Interpolator, case: Case) -> Callable[[MissingFrame], Arguments]:
    """What `render` takes. Each given frame is prepared once, as in a call."""
    anchor = lru_cache(maxsize=6)(lambda index: model.prepare(case.pictures[index]))

    def arguments(gap: MissingFrame) -> Arguments:
        earlier, later = (
            None if index is None else (anchor(index), gap.time_of(index))
            for index in (gap.earlier, gap.later)
        )
        return anchor(gap.before), anchor(gap.after), gap.t, earlier, later

    return arguments


def with_model(model: Interpolator, case: Case) -> Iterator[Picture]:
    arguments = arguments_for(model, case)
    return (model.render(*arguments(gap)) for gap in case.gaps())


def hold(case: Case) -> Iterator[Picture]:
    return (case.pictures[gap.before] for gap in case.gaps())


def blend(case: Case) -> Iterator[Picture]:
    return (
        cross_fade(case.pictures[gap.before], case.pictures[gap.after], gap.t)
        for gap in case.gaps()
    )


def dis(case: Case) -> Iterator[Picture]:
    """OpenCV's DIS optical flow in both directions; both frames are warped to t and blended."""
    estimator: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)

    @lru_cache(maxsize=2)
    def flow(start: int, end: int) -> Any:
        return estimator.calc(*(_at_depth(case.pictures[i], 8).y for i in (start, end)), None)

    for gap in case.gaps():
        t = gap.t
        velocity = flow(gap.before, gap.after) * (1 - t) - flow(gap.after, gap.before) * t
        before, after = case.pictures[gap.before], case.pictures[gap.after]
        yield cross_fade(_warp(before, velocity * -t), _warp(after, velocity * (1 - t)), t)


def minterpolate(case: Case) -> Iterator[Picture]:
    """FFmpeg's filter at its best settings. It works at 8 bits."""
    wanted = {gap.index for gap in case.gaps()}
    first, last = case.pictures[0], case.kept[-1]
    pixels = {(1, 1): "yuv444p", (1, 2): "yuv422p", (2, 1): "yuv440p", (1, 4): "yuv411p"}
    down, across = (round(a / b) for a, b in zip(first.y.shape, first.u.shape, strict=True))
    like = av.VideoFrame(first.width, first.height, pixels.get((down, across), "yuv420p"))
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(None, first.width, first.height, like.format, time_base=Fraction(1)),
        graph.add("minterpolate", _MINTERPOLATE),
        graph.add("buffersink"),
    ).configure()
    for index in [*case.kept, last + 1, last + 2]:  # the filter holds back its last two frames
        frame = to_frame(_at_depth(case.pictures[min(index, last)], 8), like)
        frame.pts = index
        graph.vpush(frame)
        with suppress(av.BlockingIOError):
            while True:
                if (made := graph.vpull()).pts in wanted:
                    yield _at_depth(to_picture(made), first.depth)


PEERS: dict[str, Method] = {"hold": hold, "blend": blend, "dis": dis, "minterpolate": minterpolate}


def _warp(picture: Picture, flow: NDArray[np.float32]) -> Picture:
    def warp(plane: Plane) -> Any:
        height, width = plane.shape
        scaled = cv2.resize(flow, (width, height), interpolation=cv2.INTER_AREA)
        across = scaled[..., 0] * (width / picture.width) + np.arange(width, dtype=np.float32)
        down = scaled[..., 1] * (height / picture.height)
        down += np.arange(height, dtype=np.float32)[:, None]
        moved = cv2.remap(plane, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.minimum(moved, picture.peak)

    return Picture(warp(picture.y), warp(picture.u), warp(picture.v), picture.depth)


def _at_depth(picture: Picture, depth: int) -> Picture:
    """With contiguous rows, which DIS needs."""
    if depth == picture.depth:
        y, u, v = (np.ascontiguousarray(plane) for plane in picture.planes)
    else:
        gain, sample = (2**depth - 1) / picture.peak, np.uint8 if depth == 8 else np.uint16
        y, u, v = (np.rint(plane * gain).astype(sample) for plane in picture.planes)
    return Picture(y, u, v, depth)
