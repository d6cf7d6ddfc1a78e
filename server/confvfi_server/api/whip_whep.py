"""WHIP to publish and WHEP to watch."""

import re
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from confvfi_server.api.auth import Caller, Credentials, StreamName, identify
from confvfi_server.api.demo.rooms import Rooms
from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import check_stream
from confvfi_server.control import tokens
from confvfi_server.control.relay import Relay
from confvfi_server.host.media_host import Answer
from confvfi_server.settings import IceServer
from confvfi_server.stream.egress.channel import Variant

_SDP = "application/sdp"
_FRAGMENT = "application/trickle-ice-sdpfrag"
_USER_FRAGMENT = re.compile(r"^a=ice-ufrag:(\S+)", re.MULTILINE)
_ETAG = '"1"'  # a session never has a second ICE session


def media_routes(relay: Relay, rooms: Rooms) -> APIRouter:
    router = APIRouter(tags=["media"], default_response_class=Response)
    creates: dict[str, Any] = {
        "status_code": HTTPStatus.CREATED,
        "openapi_extra": _takes(_SDP),
        "responses": {201: {"description": "The answer", "content": {_SDP: {}}}},
    }

    @router.post("/whip/{stream}", **creates)
    async def publish(stream: StreamName, request: Request, caller: Caller) -> Response:
        """Publish a stream. `Location` is the session's address."""
        caller.require(tokens.publish(check_stream(stream)))
        answer = await relay.publish(stream, await _body(request, _SDP))
        if member := rooms.publisher_of(stream):
            relay.set_display_name(stream, member.name)
        return _created(f"/whip/{stream}", answer, relay.settings.ice_servers)

    @router.post("/whep/{stream}", **creates)
    async def watch(
        stream: StreamName, request: Request, caller: Caller, variant: Variant = Variant.SMOOTH
    ) -> Response:
        """Watch a stream. `Location` is the session's address."""
        caller.require(tokens.watch(check_stream(stream)))
        answer = await relay.watch(stream, variant, await _body(request, _SDP))
        return _created(f"/whep/{stream}", answer, relay.settings.ice_servers)

    _add_session_routes(router, relay, "whip", tokens.publish)
    _add_session_routes(router, relay, "whep", tokens.watch)
    return router


def _add_session_routes(
    router: APIRouter, relay: Relay, protocol: str, scope: Callable[[str], str]
) -> None:
    async def permitted(stream: StreamName, caller: Caller) -> str:
        caller.require(scope(check_stream(stream)))
        return stream

    Permitted = Annotated[str, Depends(permitted)]
    endpoint, resource = f"/{protocol}/{{stream}}", f"/{protocol}/{{stream}}/{{session}}"

    @router.options(endpoint)
    async def options(stream: StreamName, request: Request, credentials: Credentials) -> Response:
        """Needs no token, but names the ICE servers only to a caller who may connect."""
        response = Response(headers={"Accept-Post": _SDP, "Allow": "GET, OPTIONS, POST"})
        with suppress(HttpError):
            await permitted(stream, await identify(request, credentials))
            _add_links(response, relay.settings.ice_servers)
        return response

    @router.get(endpoint, status_code=HTTPStatus.NO_CONTENT, include_in_schema=False)
    async def probe(name: Permitted) -> None:
        """Clients may ask whether an endpoint is there."""

    @router.get(resource, status_code=HTTPStatus.NO_CONTENT)
    async def check_session(name: Permitted, session: str) -> None:
        """Whether the session still exists."""
        await relay.offer_of(name, session)

    @router.patch(resource, status_code=HTTPStatus.NO_CONTENT, openapi_extra=_takes(_FRAGMENT))
    async def trickle(name: Permitted, session: str, request: Request) -> None:
        """Trickled candidates are accepted, though none is needed. An ICE restart is refused."""
        fragment = (await _body(request, _FRAGMENT)).decode(errors="replace")
        offered = _USER_FRAGMENT.findall(await relay.offer_of(name, session))
        if request.headers.get("if-match", "*") not in ("*", '"*"', _ETAG):
            raise HttpError(HTTPStatus.PRECONDITION_FAILED, f"The session's ETag is {_ETAG}")
        if not re.search(r"^a=", fragment, re.MULTILINE):
            raise HttpError(HTTPStatus.BAD_REQUEST, "The body is not a fragment of SDP")
        if set(_USER_FRAGMENT.findall(fragment)) - set(offered):
            reason = "ICE restarts are not supported: end the session and connect again"
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)

    @router.delete(resource)
    async def end_session(name: Permitted, session: str) -> Response:
        """Hang up. A publisher's end also ends its viewers' sessions."""
        await relay.end_session(name, session)
        return Response()


def _takes(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string"}}}
    return {"requestBody": {"required": True, "content": content}}


async def _body(request: Request, media_type: str) -> bytes:
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != media_type:
        raise HttpError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Send the body as {media_type}")
    return await request.body()


def _created(path: str, answer: Answer, servers: list[IceServer]) -> Response:
    headers = {"Location": f"{path}/{answer.session_id}", "ETag": _ETAG, "Accept-Patch": _FRAGMENT}
    response = Response(answer.sdp, HTTPStatus.CREATED, headers, _SDP)
    _add_links(response, servers)
    return response


def _add_links(response: Response, servers: list[IceServer]) -> None:
    for server in servers:
        link = f'<{server.url}>; rel="ice-server"'
        if server.username and server.credential:
            username, credential = map(
                _quoted, (server.username, server.credential.get_secret_value())
            )
            link += f'; username={username}; credential={credential}; credential-type="password"'
        response.headers.append("Link", link)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
