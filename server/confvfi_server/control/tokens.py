"""Who may do what: the admin token, and expiring tokens that are signed with a key made from it."""

import hashlib
import hmac
import math
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

import jwt
from pydantic import SecretStr

from confvfi_server.common.errors import HttpError
from confvfi_server.common.names import room_of, stream_in

METRICS = "metrics"
_ALGORITHM = "HS256"


def publish(target: str) -> str:
    return f"publish:{target}"


def watch(target: str) -> str:
    return f"watch:{target}"


def join(room: str) -> str:
    return f"join:{room}"


def whole_room(room: str) -> str:
    return stream_in(room, "*")


def invitation_path(room: str, token: str | None) -> str:
    return f"/r/{room}#token={token}" if token else f"/r/{room}"


@dataclass(frozen=True)
class Grant:
    scopes: frozenset[str] = frozenset()
    expires_at: float = math.inf
    admin: bool = False

    def allows(self, scope: str) -> bool:
        action, _, target = scope.partition(":")
        room = room_of(target)
        in_its_room = room is not None and f"{action}:{whole_room(room)}" in self.scopes
        return self.admin or scope in self.scopes or in_its_room

    def require(self, scope: str) -> None:
        if not self.allows(scope):
            raise HttpError(HTTPStatus.FORBIDDEN, f"The token does not have the scope {scope}")

    def sees(self, stream: str) -> bool:
        return self.allows(watch(stream)) or self.allows(publish(stream))

    def controls(self, stream: str) -> bool:
        """The right to publish anywhere in a room is no right over the others in it."""
        return self.admin or publish(stream) in self.scopes


class Tokens:
    """With no admin token there are no tokens at all, and everyone is an admin."""

    def __init__(self, admin_token: SecretStr | None) -> None:
        self.enabled = admin_token is not None
        self._admin = admin_token.get_secret_value().encode() if admin_token else b""
        self._key = hmac.digest(self._admin, b"confvfi token", hashlib.sha256)

    def mint(self, scopes: Iterable[str], expires_at: float) -> str | None:
        claims = {"scope": " ".join(scopes), "exp": int(expires_at)}
        return jwt.encode(claims, self._key, _ALGORITHM) if self.enabled else None

    def check(self, token: str | None) -> Grant:
        presented = (token or "").encode(errors="replace")
        if not self.enabled or hmac.compare_digest(presented, self._admin):
            return Grant(admin=True)
        if not token:
            raise _unauthorised("A token is needed: send it as Authorization: Bearer TOKEN")
        try:
            required = ["exp", "scope"]
            claims = jwt.decode(presented, self._key, [_ALGORITHM], options={"require": required})
        except jwt.ExpiredSignatureError as error:
            raise _unauthorised("The token has expired") from error
        except jwt.InvalidTokenError as error:
            raise _unauthorised("The token is not valid for this relay") from error
        return Grant(frozenset(str(claims["scope"]).split()), float(claims["exp"]))


def _unauthorised(reason: str) -> HttpError:
    return HttpError(HTTPStatus.UNAUTHORIZED, reason)
