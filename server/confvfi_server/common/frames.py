"""The forms that media takes inside the relay."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from confvfi.timeline import TICKS_PER_MS

OPUS_CLOCK_RATE = 48_000
KEY_FRAME_INTERVAL = 300 * TICKS_PER_MS  # at least, however often viewers ask


class Codec(StrEnum):
    VP8 = "VP8"
    H264 = "H264"
    VP9 = "VP9"
    AV1 = "AV1"


@dataclass(frozen=True)
class Encoded:
    """A whole video frame or one Opus packet, with its RTP timestamp."""

    data: bytes
    timestamp: int
    is_key: bool = True  # can be decoded on its own
    after_loss: bool = False  # frames before it are missing
    reordered: bool = False  # an Opus packet that came after later ones


# From the relay's time to the RTP timestamp that is due then, if that is known.
Clock = Callable[[int], int | None]


class Clocks(NamedTuple):
    """What sender reports say, by which a viewer keeps sound and picture together."""

    video: Clock
    audio: Clock
