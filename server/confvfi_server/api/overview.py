"""The relay as a whole, for an operator: its state, its settings, and what has happened on it."""

import time
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query

from confvfi_server.api.auth import ADMIN_ONLY
from confvfi_server.common.records import Problem, StreamSummary
from confvfi_server.control.journal import KEPT
from confvfi_server.control.relay import Relay

Limit = Annotated[int, Query(ge=1, le=KEPT)]


@dataclass(frozen=True)
class MediaProcess:
    index: int
    up: bool
    streams: int
    restarts: int


@dataclass(frozen=True)
class Overview:
    time: float  # Unix time
    draining: bool
    media_processes: list[MediaProcess]
    models: list[str]  # those that keep up with a call here
    slow_models: list[str]


def overview_routes(relay: Relay) -> APIRouter:
    router = APIRouter(prefix="/api/v1", tags=["operations"], dependencies=[ADMIN_ONLY])

    @router.get("/relay")
    async def inspect_relay() -> Overview:
        processes = [
            MediaProcess(index, host.up, len(relay.registry.names_at(host)), host.restarts)
            for index, host in enumerate(relay.hosts)
        ]
        models = relay.models()
        slow = [model for model in relay.models(admin=True) if model not in models]
        return Overview(time.time(), relay.draining, processes, models, slow)

    @router.get("/settings")
    async def show_settings() -> dict[str, Any]:
        """The settings in effect, with secrets hidden."""
        return relay.settings.model_dump(mode="json")

    @router.get("/summaries")
    async def list_summaries(limit: Limit = KEPT) -> list[StreamSummary]:
        """The streams that have ended, newest first."""
        return list(islice(relay.journal.summaries, limit))

    @router.get("/problems")
    async def list_problems(limit: Limit = KEPT) -> list[Problem]:
        """Why publishers and viewers had no picture, newest first."""
        return list(islice(relay.journal.problems, limit))

    return router
