"""The dependencies that tell a route who is calling, and about which stream."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import STREAM_PATTERN
from confvfi_server.control.tokens import Grant, Tokens

_BEARER = HTTPBearer(auto_error=False, description="The admin token, or one from `confvfi token`")

# The pattern is for the schema: `check_stream` has the clearer refusal.
StreamName = Annotated[str, Path(json_schema_extra={"pattern": STREAM_PATTERN})]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]


async def identify(request: Request, credentials: Credentials) -> Grant:
    tokens: Tokens = request.app.state.tokens
    return tokens.check(credentials.credentials if credentials else None)


Caller = Annotated[Grant, Depends(identify)]


async def _admin(caller: Caller) -> Grant:
    if not caller.admin:
        raise HttpError(HTTPStatus.FORBIDDEN, "This needs the admin token")
    return caller


ADMIN_ONLY = Depends(_admin)
Admin = Annotated[Grant, ADMIN_ONLY]
