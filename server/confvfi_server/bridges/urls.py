"""URLs of other servers, which may hold secrets."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainSerializer

_KEY_IN_PATH = re.compile(r"[^/]{24,}")  # some services put the stream key there


def shown(url: str) -> str:
    """The URL without its log-in, its query, or any part of its path long enough to be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{_KEY_IN_PATH.sub('***', parts.path)}"


def secrets_in(url: str) -> list[str]:
    parts = urlsplit(url)
    values = [pair.rpartition("=")[2] for pair in parts.query.split("&")]
    return [parts.password or "", *values, *_KEY_IN_PATH.findall(parts.path)]


def _check(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message would quote the URL
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ValueError("not an http:// or https:// URL")
    return url


Url = Annotated[
    str,
    Field(max_length=4096, repr=False),
    AfterValidator(_check),
    PlainSerializer(shown, when_used="json"),
]
