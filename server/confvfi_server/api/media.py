"""WHIP to publish and WHEP to watch."""

import re
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from confvfi_server.refusal import Refusal
from confvfi_server.relay import Answer, Relay
from confvfi_server.stream import Variant

_SDP = "application/sdp"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._~-]{0,127}")


def media_routes(relay: Relay) -> APIRouter:
    router = APIRouter()

    @router.post("/whip/{stream}", status_code=HTTPStatus.CREATED)
    async def publish(stream: str, request: Request) -> Response:
        answer = await relay.publish(stream, await _offer(stream, request))
        return _created(f"/whip/{stream}", answer)

    @router.post("/whep/{stream}", status_code=HTTPStatus.CREATED)
    async def watch(stream: str, request: Request, variant: Variant = Variant.SMOOTH) -> Response:
        answer = await relay.watch(stream, variant, await _offer(stream, request))
        return _created(f"/whep/{stream}", answer)

    @router.delete("/whip/{stream}/{session}")
    @router.delete("/whep/{stream}/{session}")
    async def end(stream: str, session: str) -> Response:
        await relay.end(session)
        return Response()

    return router


async def _offer(stream: str, request: Request) -> bytes:
    if not _NAME.fullmatch(stream):
        reason = "A stream's name is a letter or digit, then up to 127 of those or . _ ~ -"
        raise Refusal(HTTPStatus.BAD_REQUEST, reason)
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _SDP:
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Send the offer as {_SDP}")
    return await request.body()


def _created(path: str, answer: Answer) -> Response:
    headers = {"Location": f"{path}/{answer.session_id}"}
    return Response(answer.sdp, HTTPStatus.CREATED, headers, _SDP)
