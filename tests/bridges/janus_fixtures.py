"""A Janus with rooms of each sort, for the cases that run in a network namespace.

They import it before pytest does, hence PYTEST_DONT_REWRITE.
"""

import socket

import httpx
import pytest

from tests.bridges import manual
from tests.bridges.janus_users import Users
from tests.bridges.servers import Janus

SMALL, NARROW, MIXED, PRIVATE, SIGNED = range(1, 6)
ROOMS = {
    SMALL: "publishers=3",
    NARROW: "bitrate=64000",
    MIXED: 'videocodec="vp9,av1,h265"; publishers=9',
    PRIVATE: "is_private=true",
    SIGNED: "signed_tokens=true",
}
SIGNING_KEY = "signing-key"


@pytest.fixture
async def janus(tmp_path):
    assert {name for _, name in socket.if_nameindex()} >= {"call0"}, "run test_janus.py instead"
    server = await Janus(
        tmp_path, ROOMS, f'token_auth=true; token_auth_secret="{SIGNING_KEY}"'
    ).start()
    yield server
    server.kill()


@pytest.fixture
def config(janus):
    return manual.bridge("janus")


@pytest.fixture
async def users(janus, peers):
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        yield Users(janus, http, peers)
