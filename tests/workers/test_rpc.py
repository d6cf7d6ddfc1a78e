import asyncio
import socket

import pytest

from confvfi.errors import ConfvfiError
from confvfi.workers.ipc.rpc import Connection


class Handler:
    def __init__(self):
        self.notes = []

    def note(self, value):
        self.notes.append(1 / value)

    async def echo(self, value):
        return value

    async def fail(self, error):
        raise error

    async def linger(self):
        try:
            await asyncio.sleep(600)
        finally:
            await asyncio.sleep(0.01)
            self.notes.append("wound up")


@pytest.fixture
async def ends():
    ends = Connection(), Connection(Handler())
    await asyncio.gather(*map(Connection.open, ends, socket.socketpair()))
    yield ends
    for end in ends:
        end.close()


async def test_messages_of_any_size_come_in_order_past_one_that_fails(ends):
    near, far = ends
    for value in (1, 0, 2):
        near.notify(Handler.note, value)
    assert await near.call(Handler.echo, value=bytes(5_000_000)) == bytes(5_000_000)
    assert far.handler.notes == [1, 0.5]


async def test_only_expected_errors_cross(ends, caplog):
    with pytest.raises(ConfvfiError, match="for the caller"):
        await ends[0].call(Handler.fail, ConfvfiError("for the caller"))
    with pytest.raises(RuntimeError, match="fail failed in another process"):
        await ends[0].call(Handler.fail, KeyError("for the log"))
    assert "for the log" in caplog.text


async def test_a_cancelled_call_waits_for_the_other_end_and_a_lost_one_raises(ends):
    near, far = ends
    cancelled, lost = (asyncio.create_task(near.call(Handler.linger)) for _ in range(2))
    await near.call(Handler.echo, None)
    await near.call(Handler.echo, None)
    cancelled.cancel()
    await asyncio.wait([cancelled])
    assert far.handler.notes == ["wound up"]
    far.close()
    with pytest.raises(ConnectionError):
        await lost
