"""What can be changed on a stream while it runs, and the mode that results."""

from dataclasses import dataclass
from enum import StrEnum


class Screen(StrEnum):
    """Whether a stream is taken for a screen share, which is forwarded untouched."""

    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


class Mode(StrEnum):
    """What a stream is doing with its frames."""

    FORWARDING = "forwarding"  # healthy or unwatched: the publisher's own frames, undelayed
    FILLING = "filling"
    SCREEN = "screen"  # forwarded, as a screen share
    OFF = "off"  # forwarded, as filling is switched off


@dataclass(frozen=True)
class Controls:
    fps: float
    budget_ms: float
    model: str
    enabled: bool = True
    screen: Screen = Screen.AUTO
