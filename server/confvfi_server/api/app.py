"""Puts the HTTP application together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from confvfi_server.api.bridges import bridge_routes
from confvfi_server.api.demo.routes import room_routes
from confvfi_server.api.errors import handle_errors
from confvfi_server.api.events import feed_routes
from confvfi_server.api.guard import Guard
from confvfi_server.api.operations import operations_routes
from confvfi_server.api.overview import overview_routes
from confvfi_server.api.reference import REFUSALS, add_reference
from confvfi_server.api.services import Services
from confvfi_server.api.streams import control_routes
from confvfi_server.api.whip_whep import media_routes

MAX_BODY_BYTES = 64 * 1024  # a browser's offer is under 10 kB


def create_app(services: Services) -> FastAPI:
    relay = services.relay
    app = FastAPI(title="confvfi", version=version("confvfi"), openapi_url=None, responses=REFUSALS)
    app.state.tokens = relay.tokens
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, settings=relay.settings)
    if origins := relay.settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE", "OPTIONS"],
            allow_headers=["Authorization", "If-Match"],
            expose_headers=["Location", "Link", "ETag", "Accept-Patch", "Retry-After"],
        )
    handle_errors(app)
    for with_rooms in (media_routes, control_routes, room_routes):
        app.include_router(with_rooms(relay, services.rooms))
    for routes in (feed_routes, overview_routes, operations_routes):
        app.include_router(routes(relay))
    app.include_router(bridge_routes(services.bridges))
    add_reference(app)

    app.mount("/static", StaticFiles(packages=[("confvfi_demo", "static")]))
    return app
