"""Health checks and metrics."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from confvfi_server.api.auth import Caller
from confvfi_server.common.errors import HttpError
from confvfi_server.control.collectors import MergedMetrics
from confvfi_server.control.relay import Relay
from confvfi_server.control.tokens import METRICS


def operations_routes(relay: Relay) -> APIRouter:
    router = APIRouter(default_response_class=PlainTextResponse, tags=["operations"])

    @router.get("/healthz")
    async def alive() -> str:
        return "ok\n"

    @router.get("/readyz")
    async def ready() -> str:
        """Whether to send new streams here."""
        if relay.draining:
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is stopping")
        if not relay.pool.ready:
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "No worker is warm", retry_after=1)
        if not relay.hosts.ready:
            raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "No media process is up", retry_after=1)
        return "ready\n"

    @router.get("/metrics")
    async def metrics(caller: Caller) -> Response:
        caller.require(METRICS)
        await relay.hosts.refresh()
        text = generate_latest(MergedMetrics(relay))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
