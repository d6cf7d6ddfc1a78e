"""A request that the relay turns down."""

from http import HTTPStatus


class Refusal(Exception):
    """Becomes an HTTP reply whose body is the reason, as plain text."""

    def __init__(self, status: HTTPStatus, reason: str, retry_after: int | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[object, ...]:
        return Refusal, (self.status, str(self), self.retry_after)


def stopping() -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The relay is stopping", retry_after=1)


def not_live(
    name: str, status: HTTPStatus = HTTPStatus.NOT_FOUND, retry_after: int | None = None
) -> Refusal:
    return Refusal(status, f"Nobody is publishing {name}", retry_after)


def too_many(reason: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, retry_after=5)
