"""Every error is a status, and its reason as plain text."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from confvfi_server.common.errors import HttpError, describe_problems


def reply(refusal: HttpError) -> Response:
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    # A reason may quote a client's text, and JSON can carry half of a surrogate pair.
    return PlainTextResponse(f"{refusal}\n".encode(errors="replace"), refusal.status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HttpError)
    async def refused(request: Request, refusal: HttpError) -> Response:
        return reply(refusal)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return reply(HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, describe_problems(error.errors())))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        return PlainTextResponse(f"{error.detail}\n", error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=HTTPStatus.BAD_REQUEST)
