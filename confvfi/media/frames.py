"""Between PyAV frames and pictures."""

from dataclasses import dataclass

import av
import numpy as np

from confvfi.media.picture import Picture, Plane
from confvfi.media.regions import Mask

COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


@dataclass(eq=False)
class Image:
    """A picture, and a decoded frame that has its pixel format and colour tags."""

    picture: Picture
    like: av.VideoFrame
    after_loss: bool = False
    stale: bool = False  # an old picture that stands in for a frame that was not decoded
    made: bool = False  # by a model
    held: Mask | None = None  # what analysis says must not be filled in the gap before it


def is_rgb(pixels: av.VideoFormat) -> bool:
    return pixels.is_rgb or pixels.has_palette


def planar_format(pixels: av.VideoFormat) -> str:
    """The three-plane YUV format that holds `pixels` with the least loss."""
    name, components = pixels.name, pixels.components
    if name.startswith("yuv") and pixels.is_planar and len(components) == 3:
        return name[:-2] + "le" if name.endswith("be") else name
    chroma = "444"
    if pixels.chroma_width(16) < 16:
        chroma = "420" if pixels.chroma_height(16) < 16 else "422"
    elif name.startswith("gray"):
        chroma = "420"
    bits = max(component.bits for component in components)
    depth = next((depth for depth in (8, 10, 12) if bits <= depth), 16)
    return f"yuv{chroma}p" if depth == 8 else f"yuv{chroma}p{depth}le"


def to_picture(frame: av.VideoFrame) -> Picture:
    """A view of planar YUV, which keeps the frame's memory alive. Other formats are converted."""
    planar = planar_format(frame.format)
    if planar != frame.format.name:
        frame = frame.reformat(format=planar)
    y, u, v = _views(frame)
    return Picture(y, u, v, frame.format.components[0].bits)


def to_frame(picture: Picture, like: av.VideoFrame) -> av.VideoFrame:
    """A new frame with the (planar) pixel format and the colour tags of `like`, and no time."""
    frame = av.VideoFrame(picture.width, picture.height, planar_format(like.format))
    for target, plane in zip(_views(frame), picture.planes, strict=True):
        target[:] = plane
    for tag in COLOUR_TAGS:
        setattr(frame, tag, getattr(like, tag))
    return frame


def _views(frame: av.VideoFrame) -> list[Plane]:
    sample = np.dtype(np.uint8 if frame.format.components[0].bits <= 8 else np.uint16)
    return [
        np.ndarray(
            (plane.height, plane.width),
            sample,
            buffer=memoryview(plane),
            strides=(plane.line_size, sample.itemsize),
        )
        for plane in frame.planes
    ]
