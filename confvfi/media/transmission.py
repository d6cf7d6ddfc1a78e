"""Pictures as a call delivers them: through a real VP8 or H.264 encoder at a low bit rate."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext

from confvfi.media.frames import to_frame, to_picture
from confvfi.media.picture import Picture

# A negative `cpu-used` fixes the effort, so the result does not depend on the machine's load.
CODECS = {
    "vp8": ("libvpx", {"deadline": "realtime", "cpu-used": "-6", "lag-in-frames": "0"}),
    "h264": ("libx264", {"preset": "veryfast", "tune": "zerolatency", "profile": "baseline"}),
}


def transmit(pictures: Sequence[Picture], codec: str, kbps: int, fps: float) -> list[Picture]:
    """Encode and decode at a constant bit rate. Pictures come back in their own format."""
    like = pictures[0]
    height, width = (side + side % 2 for side in like.y.shape)
    name, options = CODECS[codec]
    encoder, decoder = av.CodecContext.create(name, "w"), av.CodecContext.create(codec, "r")
    assert isinstance(encoder, VideoCodecContext)
    assert isinstance(decoder, VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.framerate = Fraction(fps).limit_denominator(1001)
    encoder.time_base = 1 / encoder.framerate
    encoder.bit_rate, encoder.gop_size = 1000 * kbps, len(pictures) + 1
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = options | dict.fromkeys(("minrate", "maxrate", "bufsize"), f"{kbps}k")
    blank = av.VideoFrame(width, height, "yuv420p")
    packets = []
    for index, picture in enumerate(pictures):
        frame = to_frame(_convert(picture, (height, width), (height // 2, width // 2), 8), blank)
        frame.pts = index
        packets += encoder.encode(frame)
    packets += encoder.encode(None)
    frames = (frame for packet in [*packets, None] for frame in decoder.decode(packet))
    return [_convert(to_picture(f), like.y.shape, like.u.shape, like.depth) for f in frames]


def _convert(
    picture: Picture, luma: tuple[int, ...], chroma: tuple[int, ...], depth: int
) -> Picture:
    """The luma's size changes by a row or a column at most, which is repeated or dropped."""
    y = cv2.copyMakeBorder(picture.y, 0, 1, 0, 1, cv2.BORDER_REPLICATE)[: luma[0], : luma[1]]
    planes: list[Any] = [y, *(cv2.resize(plane, chroma[::-1]) for plane in picture.planes[1:])]
    if depth != picture.depth:
        gain = 2.0 ** (depth - picture.depth)
        planes = [np.minimum(plane * gain + 0.5, (1 << depth) - 1) for plane in planes]
    planes = [
        np.ascontiguousarray(plane, np.uint8 if depth == 8 else np.uint16) for plane in planes
    ]
    return Picture(planes[0], planes[1], planes[2], depth)
