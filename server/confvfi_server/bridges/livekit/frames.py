"""Between the SDK's I420 frames and the pipeline's images."""

import av
import numpy as np
from livekit import rtc

from confvfi.media.frames import Image, to_picture

I420 = rtc.VideoBufferType.I420


def to_image(frame: rtc.VideoFrame) -> Image:
    decoded = av.VideoFrame(frame.width, frame.height, "yuv420p")
    picture, start = to_picture(decoded), 0
    for plane in picture.planes:
        plane[:] = np.frombuffer(frame.data, np.uint8, plane.size, start).reshape(plane.shape)
        start += plane.size
    return Image(picture, decoded)


def to_sdk_frame(image: Image) -> rtc.VideoFrame:
    picture = image.picture
    pixels = np.concatenate(picture.planes, axis=None)
    return rtc.VideoFrame(picture.width, picture.height, I420, pixels.data)
