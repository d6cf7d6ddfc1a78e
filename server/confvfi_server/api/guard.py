"""What every request passes first: it is not from another site's page, nor one too many."""

import re
import time
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from confvfi_server.api.errors import reply
from confvfi_server.api.rate import RateLimit, RequestPacer
from confvfi_server.common.errors import HttpError
from confvfi_server.settings import Settings, is_loopback

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; img-src 'self' data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PROBES = ("/healthz", "/readyz")
_CLIENT_HEADERS = {"Access-Control-Allow-Origin": "*", "Cache-Control": "no-cache"}
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._rate = RateLimit(settings.max_requests_per_s)
        self._admitted, self._refused = (
            RequestPacer(),
            RequestPacer(),
        )  # so that a flood waits apart

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
                if _is_client_module(scope):
                    MutableHeaders(scope=message).update(_CLIENT_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        app = self._app
        if refusal := self._refusal(scope):
            await self._refused.enter()
            app = reply(refusal) if scope["type"] == "http" else WebSocketClose(1008, str(refusal))
        elif scope["path"] not in _PROBES:
            await self._admitted.enter()
        return await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> HttpError | None:
        if reason := self._objection(Headers(scope=scope), public=_is_client_module(scope)):
            return HttpError(HTTPStatus.FORBIDDEN, reason)
        address = scope["client"][0] if scope.get("client") else ""
        if scope["path"] in _PROBES or self._rate.admits(address, time.monotonic()):
            return None
        reason = f"Past the limit of {self._settings.max_requests_per_s} requests a second"
        return HttpError(HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=1)

    def _objection(self, headers: Headers, *, public: bool) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._settings.admin_token is None:
            if not is_loopback(_hostname(host)):  # a site can point its own name at 127.0.0.1
                return "With no admin_token set, Host must name a loopback address or localhost"
            if any(name in headers for name in _PROXY_HEADERS):
                return "With no admin_token set, requests through a proxy are refused"
        allowed = (None, f"http://{host}", f"https://{host}", *self._settings.allowed_origins)
        if origin not in allowed and "*" not in allowed and not public:
            return "Requests from another site's pages are refused: see allowed_origins"
        return None


def _is_client_module(scope: Scope) -> bool:
    """The client helper is public code, which the pages of any site may import."""
    return re.fullmatch(r"/static/client/\w+\.js", scope["path"]) is not None


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
