"""The OpenAPI schema, and a page that shows it without loading anything from another site."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from confvfi_server.api.auth import Caller

_PAGES = Path(__file__).with_name("pages")

# Also stops FastAPI from describing its own form of 422, which is not sent.
REFUSALS: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A refusal, with its reason",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    }
}


def add_reference(app: FastAPI) -> None:
    app.mount("/docs/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/docs/page", StaticFiles(directory=_PAGES))

    @app.get("/docs", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGES / "index.html")

    @app.get("/openapi.json", include_in_schema=False)
    async def schema(caller: Caller) -> dict[str, Any]:
        return app.openapi()
