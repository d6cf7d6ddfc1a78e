"""One frame to be made."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass

from confvfi.media.picture import Picture
from confvfi.workers.reports import Miss


@dataclass(eq=False)
class Job:
    stream: Hashable
    before: Picture
    after: Picture
    t: float
    earlier: tuple[Picture, float] | None
    deadline: float
    asked_at: float
    answer: asyncio.Future[Picture | Miss]
    model: str = ""
    least_seconds: float = 0.0
    begun: bool = False

    @property
    def pictures(self) -> list[Picture]:
        """The real frames that it needs, oldest first."""
        return [*(self.earlier[:1] if self.earlier else ()), self.before, self.after]

    def settle(self, answer: Picture | Miss) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def expire(self) -> None:
        self.settle(Miss.LATE if self.begun else Miss.NO_TIME)
