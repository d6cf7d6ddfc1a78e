"""Chromium on a site that is not the relay's, and what its viewers saw."""

import asyncio
import os
import shutil
import threading
from contextlib import asynccontextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

from playwright.async_api import async_playwright

from tests.e2e.conftest import CHROMIUM_FLAGS
from tests.workers.helpers import soon

# On a quiet machine, TARGETS=1 holds the tests to the figures in docs/benchmarks.md.
STRICT = bool(os.environ.get("TARGETS"))


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@asynccontextmanager
async def site(folder, files, flags=()):
    """Yields a page at `index.html`. `files` gives each one's text, or its path."""
    shutil.copytree(Path(__file__).with_name("pages"), folder)
    for name, content in files.items():
        path = folder / name
        path.symlink_to(content) if isinstance(content, Path) else path.write_text(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=[*CHROMIUM_FLAGS, *flags]
            )
            # Few pixels, since they are composed without a GPU.
            page, errors = await browser.new_page(viewport={"width": 240, "height": 60}), []
            page.on("pageerror", errors.append)
            await page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page
            assert not errors, [error.stack for error in errors]
        server.shutdown()


class Tile:
    """A video element that scene.js observes. Times are the page's, in seconds."""

    def __init__(self, page, seen):
        self.page, self._seen = page, seen

    async def now(self):
        return await self.page.evaluate("performance.now() / 1000")

    async def times(self, kind, since):
        return [time / 1000 for time in await self._read(kind) if time / 1000 > since]

    async def lags(self, since):
        return [lag for time, lag in await self._read("lags") if time / 1000 > since]

    async def fps(self, since):
        """Frames shown a second, less the share that are blurred or have not moved.

        A busy page is not told of every frame, and only neighbours can be compared.
        """
        frames = [frame for frame in await self._read("frames") if frame[0] / 1000 > since]
        (start, first, *_), (end, last, *_) = frames[0], frames[-1]
        moves = set(await self._read("moves"))
        moved = [one[0] in moves for before, one in pairwise(frames) if one[1] == before[1] + 1]
        return 1000 * (last - first) / (end - start) * sum(moved) / max(len(moved), 1)

    async def smooth(self):
        """Waits for eight moves within 0.4 s, twice what a 10 fps sender makes. Returns when."""
        since, give_up = await self.now(), soon(90)
        while True:
            moves = await self.times("moves", since)
            for first, eighth in zip(moves, moves[7:], strict=False):
                if eighth - first < 0.4:
                    return first
            assert soon(0) < give_up, f"{len(moves)} moves in 90 s"
            await asyncio.sleep(0.1)

    async def longest_gap(self, kind, since):
        times = [since, *await self.times(kind, since), await self.now()]
        return max(later - earlier for earlier, later in pairwise(times))

    async def _read(self, kind):
        return await self.page.evaluate(
            f"() => {{ try {{ return {self._seen}.{kind} }} catch {{ return [] }} }}"
        )
