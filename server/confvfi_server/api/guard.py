"""Keeps other web sites from using the relay through the user's browser."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse

from confvfi_server.settings import is_loopback

_SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if reason := _objection(request.headers.get("host", ""), request.headers.get("origin")):
        response: Response = PlainTextResponse(f"{reason}\n", HTTPStatus.FORBIDDEN)
    else:
        response = await call_next(request)
    response.headers.update(_SAFETY_HEADERS)
    return response


def _objection(host: str, origin: str | None) -> str | None:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):  # a site can point its own name at 127.0.0.1
        return "The Host header must name a loopback address or localhost"
    if origin not in (None, f"http://{host}"):
        return "Requests from another site's pages are refused"
    return None
