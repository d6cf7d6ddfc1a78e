"""A loop of call-like video, encoded once so that any number of publishers can send it."""

from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.timeline import CLOCK_RATE
from confvfi_server.codecs.rate_control import usual_rate

_SECONDS = 6
_CAMERA_SHARE = 0.7  # of the relay's usual bit rate


class Footage(NamedTuple):
    frames: list[bytes]  # the first is a key frame
    fps: int


def talking_head(width: int, height: int, fps: int) -> Footage:
    """VP8 frames of a head and shoulders that sway before a still wall."""
    if any(side % 2 or side < 16 for side in (width, height)):
        raise ConfvfiError(f"a stream's sides are even and 16 or more, not {width}x{height}")
    rng = np.random.default_rng(0)
    wall, person = (_texture(rng, width, height, mean) for mean in (150, 105))
    outline = np.zeros((height, width), np.uint8)
    for (x, y), (across, down) in (((0.5, 0.38), (0.13, 0.3)), ((0.5, 1.1), (0.33, 0.48))):
        centre, axes = (x * width, y * height), (2 * across * width, 2 * down * height)
        cv2.ellipse(outline, (centre, axes, 0), (255,), cv2.FILLED)
    encoder, frames = _encoder(width, height, fps), list[bytes]()
    for index in range(fps * _SECONDS):
        phase = 2 * np.pi * index / (fps * _SECONDS)
        sway = cv2.getRotationMatrix2D((width / 2, height), 5 * np.sin(3 * phase), 1)
        sway[:, 2] += 0.02 * width * np.cos(2 * phase), 0.015 * height * np.sin(5 * phase)
        body, mask = (cv2.warpAffine(layer, sway, (width, height)) for layer in (person, outline))
        planes = np.full((height * 3 // 2, width), 128, np.uint8)
        planes[:height] = np.where(mask > 127, body, wall) + rng.integers(0, 5, wall.shape, "u1")
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts = index * CLOCK_RATE // fps
        frames += map(bytes, encoder.encode(frame))
    return Footage(frames, fps)


def _texture(rng: np.random.Generator, width: int, height: int, mean: int) -> np.ndarray:
    layers = [
        cv2.resize(rng.normal(0, spread, (rows, 2 * rows)), (width, height))
        for rows, spread in ((6, 25), (30, 14), (150, 8))
    ]
    return np.asarray(np.clip(mean + np.sum(layers, axis=0), 16, 230), np.uint8)


def _encoder(width: int, height: int, fps: int) -> av.VideoCodecContext:
    encoder = av.CodecContext.create("libvpx", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base, encoder.framerate = Fraction(1, CLOCK_RATE), Fraction(fps)
    encoder.bit_rate = round(_CAMERA_SHARE * usual_rate(width, height))
    encoder.gop_size, encoder.thread_count = fps * _SECONDS, 1
    encoder.options = {"deadline": "realtime", "cpu-used": "-8", "lag-in-frames": "0"}
    return encoder
