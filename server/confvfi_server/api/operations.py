"""Health checks and metrics."""

from http import HTTPStatus

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from confvfi_server.refusal import Refusal
from confvfi_server.relay import Relay


def operations_routes(relay: Relay) -> APIRouter:
    router = APIRouter(default_response_class=PlainTextResponse)

    @router.get("/healthz")
    async def alive() -> str:
        return "ok\n"

    @router.get("/readyz")
    async def ready() -> str:
        if not relay.pool.ready:
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "No worker is warm", retry_after=1)
        return "ready\n"

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(relay.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
