"""The shared memory between a client and its worker."""

import asyncio
import mmap
import os
import sys

import psutil
import pytest

from confvfi.workers import connection
from confvfi.workers.ipc import arena
from confvfi.workers.reports import Miss
from confvfi.workers.stream import CACHED_FRAMES
from tests.workers.helpers import fake_pool, flat, soon, until, warm_stream


async def test_each_real_frame_crosses_once_and_its_buffer_is_used_again(monkeypatch):
    """In an arena for ten small pictures."""
    monkeypatch.delattr(os, "memfd_create", raising=False)  # as in conda's Python
    allocate, end = arena.Allocator.allocate, 10 * mmap.PAGESIZE

    def in_ten_pages(allocator, format):
        if (buffer := allocate(allocator, format)) % arena.CAPACITY >= end:
            raise MemoryError
        return buffer

    monkeypatch.setattr(arena.Allocator, "allocate", in_ten_pages)
    async with fake_pool() as pool:
        stream, pictures = await warm_stream(pool), [flat(4 * value) for value in range(30)]
        prepared = []
        for index in range(2, len(pictures)):
            earlier, before, after = pictures[index - 2 : index + 1]
            asked = [stream.render(before, after, t, soon(), (earlier, -1)) for t in (0.25, 0.75)]
            made = await asyncio.gather(*asked)
            assert [picture.y[5, 5] for picture in made] == [4 * index - 3, 4 * index - 1]
            assert made[0].u[0, 0] == earlier.y[0, 0]
            prepared.append(made[1].v[0, 0])
        assert prepared == list(range(prepared[0], prepared[0] + len(prepared)))

        crowd = await asyncio.gather(*(stream.render(before, after, 0.5, soon()) for _ in range(8)))
        assert crowd.count(Miss.OVERLOAD) == 8 - (10 - CACHED_FRAMES)
        stream.close()
        assert await stream.render(before, after, 0.5, soon()) is Miss.CLOSED


def test_a_full_arena_refuses_until_the_last_reference_to_a_buffer_goes(monkeypatch):
    monkeypatch.setattr(arena, "CAPACITY", 2**19)
    with arena.shared_memory() as memory:
        allocator, format = arena.Allocator(memory), flat(0, 640, 360).format
    allocator.release(buffer := allocator.retain(allocator.allocate(format)))
    with pytest.raises(MemoryError):
        allocator.allocate(format)
    allocator.release(buffer)
    again = allocator.allocate(format)
    assert again % arena.CAPACITY == buffer % arena.CAPACITY
    assert again != buffer


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts shared pages")
async def test_a_large_streams_pages_go_back_when_it_ends(monkeypatch):
    def shared():
        return psutil.Process().memory_info().shared

    monkeypatch.setattr(connection, "TRIM_DELAY", 0.05)
    before, after = flat(0, 1920, 1080), flat(20, 1920, 1080)
    async with fake_pool() as pool:
        stream, idle = await warm_stream(pool, before), shared()
        await stream.render(before, after, 0.5, soon())
        assert shared() > idle + 2 * before.format.nbytes
        stream.close()
        await until(lambda: shared() < idle + before.format.nbytes, seconds=10)
