"""Synthetic footage whose truth is known at any time, and files made from it.

Only files need PyAV, so the CUDA tests run on a machine without it.
"""

from fractions import Fraction
from functools import cache

import cv2
import numpy as np

from confvfi.media.picture import Picture


@cache
def _texture(seed, width, height):
    """Three channels in 0-1 with detail at several scales, as a camera would see."""
    rng = np.random.default_rng(seed)
    layers = [
        cv2.resize(
            rng.standard_normal((height // cell + 2, width // cell + 2, 3), np.float32),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        * cell**0.6
        for cell in (4, 10, 32)
    ]
    total = sum(layers)
    return np.clip(0.5 + total / total.std() * np.float32([0.18, 0.06, 0.06]), 0.07, 0.92)


def scene(time, width=160, height=96, *, speed=2.0, seed=0, depth=8, chroma=(2, 2)):
    """A textured landscape that pans left by `speed` pixels per unit of `time` (a frame number).

    Another `seed` is another scene. `chroma` is the subsampling across and down.
    """
    shift = np.float32([[1, 0, -speed * time], [0, 1, 0]])
    image = cv2.warpAffine(
        _texture(seed, 2 * width, height),
        shift,
        (width, height),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    small = (-(-width // chroma[0]), -(-height // chroma[1]))
    y, u, v = cv2.split(image)
    planes = [y, *(cv2.resize(plane, small, interpolation=cv2.INTER_AREA) for plane in (u, v))]
    sample = np.uint8 if depth == 8 else np.uint16
    y, u, v = (np.rint(plane.clip(0, 1) * (2**depth - 1)).astype(sample) for plane in planes)
    return Picture(y, u, v, depth)


def video_frame(picture):
    """The picture as a PyAV frame with no time."""
    import av

    from confvfi.media.frames import to_frame

    across, down = picture.u.shape[1] < picture.width, picture.u.shape[0] < picture.height
    name = "yuv420p" if down else "yuv422p" if across else "yuv444p"
    name += "" if picture.depth == 8 else f"{picture.depth}le"
    return to_frame(picture, like=av.VideoFrame(2, 2, name))


def write_video(path, pictures, *, indices=None, rate=30, codec="ffv1", options=None):
    """Save pictures at frame numbers `indices` (0, 1, 2, ... by default). ffv1 needs .mkv."""
    import av

    frames = [video_frame(picture) for picture in pictures]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, options=options or {})
        stream.width, stream.height = frames[0].width, frames[0].height
        stream.pix_fmt = frames[0].format.name
        for index, frame in zip(indices or range(len(frames)), frames, strict=True):
            frame.pts, frame.time_base = index, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_video(path):
    """Every picture of a file, in order."""
    import av

    from confvfi.media.frames import to_picture

    with av.open(str(path)) as container:
        return [to_picture(frame) for frame in container.decode(video=0)]


def psnr(picture, truth):
    """Luma PSNR in dB."""
    return cv2.PSNR(picture.y, truth.y, truth.peak)


def page(scroll, width=320, height=180):
    """Small black text on white, scrolled up by `scroll` rows."""
    y = np.full((height, width), 235, np.uint8)
    for line in range(40):
        words = f"{line} the quick brown fox jumps over the lazy dog {line * 7919}"
        cv2.putText(y, words, (4, 22 * line - scroll), cv2.FONT_HERSHEY_SIMPLEX, 0.4, 16)
    grey = np.full((height // 2, width // 2), 128, np.uint8)
    return Picture(y, grey, grey)
