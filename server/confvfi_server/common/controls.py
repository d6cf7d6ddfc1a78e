"""What can be changed on a stream while it runs."""

from dataclasses import dataclass
from enum import StrEnum


class Screen(StrEnum):
    """Whether a stream is taken for a screen share, which is forwarded untouched."""

    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


@dataclass(frozen=True)
class Controls:
    fps: float
    budget_ms: float
    model: str
    enabled: bool = True
    screen: Screen = Screen.AUTO
