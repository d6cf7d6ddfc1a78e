"""What a media host needs of a stream, whether its frames come as RTP or already decoded."""

from abc import ABC, abstractmethod
from typing import Protocol

from confvfi.media.frames import Image
from confvfi.pipeline.controls import Controls, Mode
from confvfi.pipeline.core import Pipeline
from confvfi_server.common.status import History, Status
from confvfi_server.common.timers import now
from confvfi_server.stream.driver import Driver
from confvfi_server.stream.stats import Stats


class Video(Protocol):
    """A stream's video path."""

    driver: Driver
    stats: Stats
    shed: bool  # set while the host is short of CPU


class BaseStream(ABC):
    """A stream's controls and status."""

    codec: str
    pipeline: Pipeline[Image]
    video: Video

    @property
    @abstractmethod
    def viewer_count(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    @property
    def controls(self) -> Controls:
        return self.pipeline.controls

    @property
    def mode(self) -> Mode:
        return self.video.stats.mode

    @property
    def has_picture(self) -> bool:
        return self.video.stats.size != (0, 0)

    @property
    def benefit(self) -> float:
        """The share of its recent time that filling would mend, whether or not anyone watches.

        It is 0 for a screen share, and for a stream that this machine cannot keep up with.
        """
        return self.video.stats.choppiness(now()) if self.pipeline.fillable else 0

    def configure(self, controls: Controls) -> None:
        """An unknown model raises ConfvfiError, and nothing changes."""
        self.video.driver.configure(controls)

    def status(self) -> Status:
        model = self.video.driver.worker.model
        return self.video.stats.status(self.codec, self.viewer_count, model, now())

    def history(self, since: int = 0) -> History:
        return self.video.stats.history(since)
