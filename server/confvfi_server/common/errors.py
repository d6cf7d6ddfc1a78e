"""HTTP errors, which any part of the relay may raise."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any


class HttpError(Exception):
    """A refused request. Its reply has the reason as its body, in plain text."""

    def __init__(self, status: HTTPStatus, reason: str, retry_after: int | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[object, ...]:
        return HttpError, (self.status, str(self), self.retry_after)


def stopping() -> HttpError:
    return HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is stopping", retry_after=1)


def not_live(
    name: str, status: HTTPStatus = HTTPStatus.NOT_FOUND, retry_after: int | None = None
) -> HttpError:
    return HttpError(status, f"Nobody is publishing {name}", retry_after)


def too_many(reason: str) -> HttpError:
    return HttpError(HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=5)


def describe_problems(problems: Iterable[Any]) -> str:
    """Pydantic's findings in one line, without the values, which may be secret."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: ".lstrip(": ")
        + problem["msg"].removeprefix("Value error, ")
        for problem in problems
    )
