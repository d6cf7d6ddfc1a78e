"""The forms that media takes inside the relay."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import av

from confvfi.media.picture import Picture
from confvfi.timeline import TICKS_PER_MS

OPUS_CLOCK_RATE = 48_000
KEY_FRAME_INTERVAL = 300 * TICKS_PER_MS  # at least, however often viewers ask


class Codec(StrEnum):
    VP8 = "VP8"
    H264 = "H264"


@dataclass(frozen=True)
class Encoded:
    """A whole video frame or one Opus packet, with its RTP timestamp."""

    data: bytes
    timestamp: int
    is_key: bool = True  # can be decoded on its own
    after_loss: bool = False  # frames before it are missing


@dataclass(frozen=True, eq=False)
class Image:
    """A picture, and a decoded frame that has its pixel format and colour tags."""

    picture: Picture
    like: av.VideoFrame
    after_loss: bool = False
    stale: bool = False  # an old picture that stands in for a frame that was not decoded


# From the relay's time to the RTP timestamp that is due then, if that is known.
Clock = Callable[[int], int | None]


class Clocks(NamedTuple):
    """What sender reports say, by which a viewer keeps sound and picture together."""

    video: Clock
    audio: Clock
