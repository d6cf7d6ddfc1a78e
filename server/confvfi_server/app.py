"""Puts the HTTP application together."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from confvfi_server.api.guard import guard
from confvfi_server.api.media import media_routes
from confvfi_server.api.operations import operations_routes
from confvfi_server.refusal import Refusal
from confvfi_server.relay import Relay

MAX_BODY_BYTES = 64 * 1024  # a browser's offer is under 10 kB


def create_app(relay: Relay) -> FastAPI:
    # The stock documentation pages load their scripts from another site.
    app = FastAPI(title="confvfi", docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.middleware("http")(guard)
    app.include_router(media_routes(relay))
    app.include_router(operations_routes(relay))

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else None
        return PlainTextResponse(f"{refusal}\n", refusal.status, headers)

    page = StaticFiles(packages=[("confvfi_demo", "static")])
    app.mount("/static", page)

    @app.get("/", include_in_schema=False)
    async def demo(request: Request) -> Response:
        return await page.get_response("index.html", request.scope)

    return app
