"""When a process is short of CPU, its newest streams are only forwarded, which costs little."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from statistics import quantiles

from confvfi.backoff import Backoff
from confvfi_server.stream.base import BaseStream

_PROBE_SECONDS = 0.04
_PROBES = 10  # for each decision
_TURNS = 6  # of the event loop, about as many as a frame's packets take
_MIN_TOLERANCE, _BUDGET_SHARE = 0.015, 0.1
_LAGS_ON_THE_WAY_OUT = 2  # at the pacer and at the encoder
_RESERVE_FADING = 0.9
_BUSY, _STRAINED = 0.4, 0.7  # of the tolerance
_KEPT_SHARE = 0.75
_SHORTEST_CALM, _LONGEST_CALM = 2.0, 32.0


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
    """`streams` gives the live ones, oldest first. The oldest is never shed."""

    def __init__(self, streams: Callable[[], Sequence[BaseStream]], budget_ms: float) -> None:
        self._streams = streams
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
        limit = self._quota.limit
        for rank, stream in enumerate(self._streams()):
            stream.video.shed = limit is not None and rank >= limit
            stream.pipeline.reserve(1000 * self._reserve)

    async def _watch(self) -> None:
        while True:
            lags = [await _probe() for _ in range(_PROBES)]
            self._quota.review(quantiles(lags, n=3)[1], len(self._streams()), time.monotonic())
            self._reserve = max(_LAGS_ON_THE_WAY_OUT * max(lags), _RESERVE_FADING * self._reserve)
            self._apply()


async def _probe() -> float:
    """How late a piece of work ends that goes a frame's way: a timer, the loop, a codec thread.

    Unlike the machine's CPU load, this also shows a container's quota and a full event loop.
    """
    due = time.monotonic() + _PROBE_SECONDS
    await asyncio.sleep(_PROBE_SECONDS)
    for _ in range(_TURNS):
        await asyncio.sleep(0)
    return await asyncio.to_thread(time.monotonic) - due
