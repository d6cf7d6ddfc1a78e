"""URLs of other servers, which may hold secrets."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainSerializer

_KEY_IN_PATH = re.compile(r"[^/]{24,}")  # some services put the stream key there
_SHORTEST_KEY = 6  # hiding every "1" of ?v=1 would garble messages


def shown(url: str) -> str:
    """The URL without its log-in, its query, or any part of its path long enough to be a key."""
    parts = urlsplit(url)
    host, path = parts.netloc.rpartition("@")[2], _KEY_IN_PATH.sub("***", parts.path)
    return f"{parts.scheme}://{host}{path}"


def below(url: str, path: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    values = [pair.rpartition("=")[2] for pair in parts.query.split("&")]
    keys = [value for value in values if len(value) >= _SHORTEST_KEY]
    return [parts.password or "", *keys, *_KEY_IN_PATH.findall(parts.path)]


def _check(url: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:  # its message would quote the URL
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ValueError(f"not an {' or '.join(f'{scheme}://' for scheme in schemes)} URL")
    return url


_HTTP = ("http", "https")
_Hidden = Annotated[
    str, Field(max_length=4096, repr=False), PlainSerializer(shown, when_used="json")
]
Url = Annotated[_Hidden, AfterValidator(lambda url: _check(url, _HTTP))]
HttpOrWebSocketUrl = Annotated[
    _Hidden, AfterValidator(lambda url: _check(url, (*_HTTP, "ws", "wss")))
]
