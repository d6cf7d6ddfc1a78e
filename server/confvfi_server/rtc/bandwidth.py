"""Counts the bytes of media that are taken from publishers and sent to viewers."""

from collections.abc import Awaitable, Callable

from confvfi_server.common.frames import Encoded
from confvfi_server.common.metrics import Metrics

Deliver = Callable[[Encoded], None]
Take = Callable[[], Awaitable[Encoded]]


def count_in(metrics: Metrics, deliver: Deliver) -> Deliver:
    counter = metrics.media_bytes.labels("in")

    def counted(frame: Encoded) -> None:
        counter.inc(len(frame.data))
        deliver(frame)

    return counted


def count_out(metrics: Metrics, take: Take) -> Take:
    counter = metrics.media_bytes.labels("out")

    async def counted() -> Encoded:
        frame = await take()
        counter.inc(len(frame.data))
        return frame

    return counted
