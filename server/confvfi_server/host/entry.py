"""A media host's entry for one stream."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from confvfi.workers.stream import PoolStream
from confvfi_server.common.records import StreamSummary
from confvfi_server.common.schemas import StreamInfo
from confvfi_server.stream.base import BaseStream


@dataclass(eq=False)
class Entry:
    """A name that has been admitted, and then its stream."""

    name: str
    source: str
    worker: PoolStream
    started_at: float = field(default_factory=time.time)
    display_name: str | None = None
    released: bool = False
    stream: BaseStream = field(init=False)
    disconnect: Callable[[], None] = field(init=False)

    def describe(self) -> StreamInfo:
        return StreamInfo(
            **vars(self.stream.status()),
            name=self.name,
            source=self.source,
            started_at=self.started_at,
            controls=self.stream.controls,
            display_name=self.display_name,
            shed=self.stream.video.shed,
        )

    def summarise(self) -> StreamSummary:
        return StreamSummary(
            **vars(self.stream.video.stats.totals(self.stream.codec)),
            name=self.name,
            display_name=self.display_name,
            source=self.source,
            started_at=self.started_at,
            ended_at=time.time(),
        )
