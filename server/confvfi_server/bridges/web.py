"""HTTP requests to an SFU, with failures put in an operator's terms."""

import asyncio
import logging
import os
import ssl
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx
from pydantic import SecretStr

from confvfi_server.bridges.progress import BridgeError, Cause
from confvfi_server.common.frames import Codec
from confvfi_server.settings.urls import shown

_TIMEOUT_SECONDS = 10
_FAREWELL_SECONDS = 1
_CAUSES = {
    HTTPStatus.UNAUTHORIZED: Cause.BAD_SECRET,
    HTTPStatus.FORBIDDEN: Cause.BAD_SECRET,
    HTTPStatus.NOT_FOUND: Cause.WRONG_URL,
    HTTPStatus.METHOD_NOT_ALLOWED: Cause.WRONG_URL,
    HTTPStatus.TOO_MANY_REQUESTS: Cause.FULL,
    HTTPStatus.BAD_GATEWAY: Cause.UNREACHABLE,
    HTTPStatus.SERVICE_UNAVAILABLE: Cause.UNREACHABLE,
}
_ADVICE = {Cause.BAD_SECRET: "; check the token", Cause.WRONG_URL: "; check the URL"}


def bearer(token: SecretStr | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}


def refused(url: str, response: httpx.Response) -> BridgeError:
    cause = _CAUSES.get(response.status_code, Cause.REFUSED)  # type: ignore[call-overload]
    said = f"{response.status_code} {response.reason_phrase}{_ADVICE.get(cause, '')}"
    if text := _complaint(response):
        said += f". It says: {text}"
        cause = Cause.CODEC if "codec" in text.lower() else cause
    if cause is Cause.CODEC:
        said += f". confvfi offered {', '.join(Codec)} and Opus"
    return BridgeError(cause, f"{shown(url)} answered {said}")


def unreachable(url: str, error: BaseException) -> BridgeError:
    return BridgeError(Cause.UNREACHABLE, f"Cannot reach {shown(url)}: {_root_cause(error)}")


async def farewell(request: Callable[..., Awaitable[object]], *args: Any, **options: Any) -> None:
    """A last word to a server that may be gone."""
    with suppress(BridgeError, TimeoutError):
        async with asyncio.timeout(_FAREWELL_SECONDS):
            await request(*args, **options)


root_certificates = cache(ssl.create_default_context)  # reading them takes a while


class Web:
    def __init__(self, lasting: AsyncExitStack) -> None:
        for library in ("httpx", "httpcore"):  # they log whole URLs and headers
            logging.getLogger(library).setLevel(logging.WARNING)
        self._client = httpx.AsyncClient(
            verify=root_certificates(),
            trust_env=False,  # a proxy from the environment would be handed the tokens
            follow_redirects=True,
            timeout=_TIMEOUT_SECONDS,
            limits=httpx.Limits(max_connections=None),
        )
        lasting.push_async_callback(self._client.aclose)

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        try:
            # httpx would put `params` in place of the URL's own query, which may hold a token.
            params = options.pop("params", None)
            target = httpx.URL(url).copy_merge_params(params) if params else url
            return await self._client.request(method, target, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise unreachable(url, error) from None

    async def json(self, method: str, url: str, **options: Any) -> Any:
        """The reply's body, or None if that is not JSON."""
        response = await self.request(method, url, **options)
        if not response.is_success:
            raise refused(url, response)
        return _json(response)


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _complaint(response: httpx.Response) -> str:
    if isinstance(body := _json(response), dict):
        return str(body.get("error") or body.get("detail") or "")
    return "" if "html" in response.headers.get("content-type", "") else response.text.strip()


def _root_cause(error: BaseException) -> str:
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return "no reply in time"
    while deeper := error.__cause__ or error.__context__:
        error = deeper.exceptions[0] if isinstance(deeper, BaseExceptionGroup) else deeper
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__
