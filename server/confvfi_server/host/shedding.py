"""When a process is short of CPU, the streams that gain least from it are only forwarded."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from statistics import quantiles

from confvfi.backoff import Backoff
from confvfi.timeline import Reason
from confvfi_server.common.metrics import Metrics
from confvfi_server.stream.base import BaseStream

log = logging.getLogger(__name__)

_PROBE_SECONDS = 0.04
_PROBES = 10  # for each decision
_TURNS = 6  # of the event loop, about as many as a frame's packets take
_MIN_TOLERANCE, _BUDGET_SHARE = 0.015, 0.1
_LAGS_ON_THE_WAY_OUT = 2  # at the pacer and at the encoder
_RESERVE_FADING = 0.9
_BUSY, _STRAINED = 0.4, 0.7  # of the tolerance
_KEPT_SHARE = 0.75
_SHORTEST_CALM, _LONGEST_CALM = 2.0, 32.0
_USUAL_PIXELS = 640 * 360
_UNNOTICED = 0.03  # of a stream's time
_INCUMBENT = 1.5  # each change costs a key frame, so it takes this much more merit
_QUIET_SECONDS = 60  # without shedding, before it is warned of again
_WARNING = (
    "Short of CPU: %d of %d streams are only forwarded, starting with those that gain least from "
    "filling. Add cores or media_processes, or lower max_streams"
)


class Quota:
    """How many streams may use codecs. It falls at once and rises slowly. Pure."""

    def __init__(self, budget_seconds: float) -> None:
        self.limit: int | None = None
        self._tolerance = max(_MIN_TOLERANCE, _BUDGET_SHARE * budget_seconds)
        self._calm = Backoff(_SHORTEST_CALM, _LONGEST_CALM)
        self._calm_since = 0.0
        self._too_many = math.inf  # the number that last proved too much
        self._just_lowered = False

    def review(self, lag: float, streams: int, now: float) -> None:
        """`lag` is how long work has had to wait since the last review."""
        working, settling = min(self.limit or streams, streams), self._just_lowered
        self._just_lowered = False
        if lag > self._tolerance * _BUSY and self.limit is None:  # newcomers wait their turn
            self.limit, self._calm_since = streams, now
        if lag > self._tolerance * _STRAINED:
            self._calm_since = now
        if lag > self._tolerance and not settling:  # a stream is shed only at its next key frame
            if working >= self._too_many:
                self._calm.double()
            self._too_many, self._just_lowered = working, True
            self.limit = max(1, int(working * _KEPT_SHARE))
        elif self.limit:
            self._consider_rise(self.limit, streams, now)

    def _consider_rise(self, limit: int, streams: int, now: float) -> None:
        higher = limit + 1 + limit // 8
        risky = limit < self._too_many <= higher
        if now - self._calm_since >= (self._calm.wait if risky else _SHORTEST_CALM):
            if limit >= self._too_many:
                self._too_many = math.inf
                self._calm.reset()
            self.limit, self._calm_since = higher if higher <= streams else None, now


class Shedder:
    """`streams` gives the live ones, oldest first. The one that gains most is never shed."""

    def __init__(
        self, streams: Callable[[], Sequence[BaseStream]], budget_ms: float, metrics: Metrics
    ) -> None:
        self._streams = streams
        self._metrics = metrics
        self._shed_at = -math.inf
        self._quota = Quota(budget_ms / 1000)
        self._reserve = 0.0
        self._task: asyncio.Task[None] | None = None

    def streams_changed(self) -> None:
        several = len(self._streams()) > 1
        if several and not self._task:
            self._task = asyncio.create_task(self._watch())
        elif self._task and not several:
            self._task.cancel()
            self._task = self._quota.limit = None
            self._reserve = 0.0
        self._apply()

    def _apply(self) -> None:
        limit, time_now = self._quota.limit, time.monotonic()
        shed = sorted(self._claimants(), key=_merit, reverse=True)[limit:] if limit else []
        self._metrics.sheds.inc(sum(not stream.video.shed for stream in shed))
        for stream in self._streams():
            stream.video.shed = stream in shed
            stream.pipeline.reserve(1000 * self._reserve)
        if shed and time_now - self._shed_at > _QUIET_SECONDS:
            log.warning(_WARNING, len(shed), len(self._streams()))
        self._shed_at = time_now if shed else self._shed_at

    def _claimants(self) -> list[BaseStream]:
        """The streams that would use codecs if they were let."""
        return [s for s in self._streams() if s.pipeline.obstacle in (None, Reason.OVERLOAD)]

    async def _watch(self) -> None:
        while True:
            lags = [await _probe() for _ in range(_PROBES)]
            claimants = max(1, len(self._claimants()))
            self._quota.review(quantiles(lags, n=3)[1], claimants, time.monotonic())
            self._reserve = max(_LAGS_ON_THE_WAY_OUT * max(lags), _RESERVE_FADING * self._reserve)
            self._apply()


def _merit(stream: BaseStream) -> float:
    """What viewers gain for the CPU that it takes, half of which goes by its size."""
    width, height = stream.video.stats.size
    gain = max(0, stream.benefit - _UNNOTICED) * max(1, stream.viewer_count)
    return gain * (1 if stream.video.shed else _INCUMBENT) / (1 + width * height / _USUAL_PIXELS)


async def _probe() -> float:
    """How late a piece of work ends that goes a frame's way: a timer, the loop, a codec thread.

    Unlike the machine's CPU load, this also shows a container's quota and a full event loop.
    """
    due = time.monotonic() + _PROBE_SECONDS
    await asyncio.sleep(_PROBE_SECONDS)
    for _ in range(_TURNS):
        await asyncio.sleep(0)
    return await asyncio.to_thread(time.monotonic) - due
