"""A worker's session with one client: that client's streams and their prepared frames."""

import socket
import time
from dataclasses import dataclass, field

from confvfi.workers.ipc.arena import Arena, Buffer
from confvfi.workers.ipc.rpc import Connection, Peer
from confvfi.workers.protocol import (
    ClientApi,
    ModelKey,
    Rendered,
    StreamConfig,
    WorkerApi,
    WorkerGrant,
    WorkerRequest,
)
from confvfi.workers.reports import Miss
from confvfi.workers.service.balancer import Balancer, StreamDemand
from confvfi.workers.service.executor import Executor, QueuedRequest, RealFrame
from confvfi.workers.service.model_cache import ModelCache


@dataclass
class _Stream:
    demand: StreamDemand
    frames: dict[Buffer, RealFrame] = field(default_factory=dict)
    granted: WorkerGrant | None = None


class ClientSession(WorkerApi):
    def __init__(
        self, arena: Arena, models: ModelCache, balancer: Balancer, executor: Executor
    ) -> None:
        self._arena, self._models = arena, models
        self._balancer, self._executor = balancer, executor
        self._connection = Connection(self)
        self._client: Peer[ClientApi] = self._connection
        self._streams: dict[int, _Stream] = {}

    async def serve(self, channel: socket.socket) -> None:
        """Returns when the client has gone."""
        await self._connection.open(channel)
        self._client.notify(ClientApi.accepted)
        await self._connection.closed.wait()
        for number in list(self._streams):
            self.close_stream(number)

    def send_grants(self, only: int | None = None) -> None:
        changed = {}
        for number in self._streams if only is None else [only]:
            stream = self._streams[number]
            if (grant := self._grant(stream.demand)) != stream.granted:
                changed[number] = stream.granted = grant
        if changed:
            self._client.notify(ClientApi.grant, changed)

    def configure(self, stream: int, config: StreamConfig, retry: bool) -> None:
        if stream not in self._streams:
            self._streams[stream] = _Stream(StreamDemand(config))
            self._balancer.demands.append(self._streams[stream].demand)
        own = self._streams[stream]
        if config.format != own.demand.config.format:
            own.frames = {}
        own.granted = None
        own.demand.configure(config)
        if retry:  # a checkpoint may have been mended
            own.demand.governor.level = None
            self._models.broken.difference_update(own.demand.keys)
        self._models.demand_changed.set()
        self._balancer.place(own.demand, time.monotonic())
        self.send_grants(stream)

    def render(self, request: WorkerRequest) -> None:
        stream = self._streams[request.stream]
        demand = stream.demand

        def answer(outcome: Rendered | Miss) -> None:
            self._client.notify(ClientApi.answer, request.result, outcome)

        demand.rate.count(time.monotonic())
        if not (level := demand.governor.level):
            answer(self._grant(demand).refusal or Miss.FAILED)
            return
        stream.frames = {
            buffer: stream.frames.get(buffer) or RealFrame(self._arena.view(buffer, request.format))
            for buffer in request.cached
        }
        job = QueuedRequest(
            request,
            self._arena,
            [stream.frames[buffer] for buffer in request.frames],
            level.model,
            self._models.warm[ModelKey(level.model, request.format)],
            answer,
            demand,
            request.deadline,
            demand.estimate.least,
        )
        self._executor.submit(job)

    def skip(self, streams: list[int]) -> None:
        for stream in filter(None, map(self._streams.get, streams)):
            stream.demand.rate.count(time.monotonic())

    def withdraw(self, result: Buffer) -> None:
        self._executor.withdraw(
            lambda job: job.arena is self._arena and job.request.result == result
        )

    def close_stream(self, stream: int) -> None:
        demand = self._streams.pop(stream).demand
        self._balancer.demands.remove(demand)
        self._executor.forget(demand)
        self._models.demand_changed.set()

    def _grant(self, demand: StreamDemand) -> WorkerGrant:
        if level := demand.governor.level:
            least, typical, slow = demand.estimate
            return WorkerGrant(
                level.model, level.share, slow + demand.queue_seconds, least, typical
            )
        if not demand.keys:
            return WorkerGrant()
        return WorkerGrant(
            refusal=Miss.WARMING_UP if self._models.cold(demand.keys) else Miss.FAILED
        )
