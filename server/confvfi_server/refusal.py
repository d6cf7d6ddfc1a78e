"""A request that the relay turns down."""

from http import HTTPStatus


class Refusal(Exception):
    """Becomes an HTTP reply whose body is the reason, as plain text."""

    def __init__(self, status: HTTPStatus, reason: str, retry_after: int | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after


def too_many(reason: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=5)
