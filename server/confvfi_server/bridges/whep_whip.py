"""Pulls a stream by WHEP, and pushes its copy by WHIP."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

import httpx
from pydantic import SecretStr

from confvfi_server.bridges import webrtc
from confvfi_server.bridges.attempt import Attempt, Watch
from confvfi_server.bridges.copying import Copy
from confvfi_server.bridges.progress import NotLive
from confvfi_server.bridges.web import Web, bearer, farewell, refused
from confvfi_server.settings.bridges import WhepWhipConfig
from confvfi_server.settings.urls import shown


@dataclass(frozen=True)
class Endpoint:
    web: Web
    url: str
    token: SecretStr | None

    async def watch(self, attempt: Attempt, offer: str) -> str:
        response = await self._post(offer)
        if await self._means_not_live(response):
            raise NotLive(f"Nothing is live at {shown(self.url)}")
        return self._answer(attempt, response)

    async def publish(self, attempt: Attempt, offer: str) -> str:
        return self._answer(attempt, await self._post(offer))

    async def _post(self, offer: str) -> httpx.Response:
        headers = bearer(self.token) | {"Content-Type": "application/sdp"}
        return await self.web.request("POST", self.url, content=offer, headers=headers)

    async def _means_not_live(self, response: httpx.Response) -> bool:
        if response.status_code == HTTPStatus.NOT_FOUND:
            # MediaMTX says this of an idle path too, but a real endpoint always knows OPTIONS.
            response = await self.web.request("OPTIONS", self.url, headers=bearer(self.token))
            return response.is_success
        return response.status_code == HTTPStatus.CONFLICT

    def _answer(self, attempt: Attempt, response: httpx.Response) -> str:
        if not response.is_success:
            raise refused(self.url, response)
        if location := response.headers.get("Location"):
            session, ours = response.url.join(location), httpx.URL(self.url)
            trusted = (session.scheme, session.netloc) == (ours.scheme, ours.netloc)
            headers = bearer(self.token) if trusted else {}
            attempt.cleanup.push_async_callback(
                farewell, self.web.request, "DELETE", str(session), headers=headers
            )
        return response.text


@dataclass(frozen=True)
class WhepSource:
    """A source with a WHEP endpoint, and a WHIP endpoint for its copy."""

    source: Endpoint
    sink: Endpoint
    sound: bool

    async def watch(self, watch: Watch) -> None:
        await webrtc.pull(watch, partial(self.source.watch, watch), audio=False)

    async def copy(self, copy: Copy) -> None:
        await webrtc.pull(copy, partial(self.source.watch, copy), audio=self.sound)
        await webrtc.push(copy, partial(self.sink.publish, copy))


def prepare(config: WhepWhipConfig, lasting: AsyncExitStack) -> WhepSource:
    web = Web(lasting)
    source = Endpoint(web, config.source, config.source_token)
    return WhepSource(source, Endpoint(web, config.sink, config.sink_token), config.sound)
