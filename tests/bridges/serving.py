"""`confvfi serve` in the tests' network namespace, started as the manual's compose file does."""

import asyncio
import os
import re
import signal
import subprocess
from contextlib import suppress

import httpx
import psutil

from tests.bridges import manual
from tests.bridges.janus_users import ADDRESS
from tests.e2e.conftest import SERVE
from tests.workers.helpers import soon


class Relay:
    """It has a process group of its own, so that signals reach its workers too."""

    def __init__(self, folder, config, *options):
        self.config = folder / "confvfi.toml"
        self.config.write_text(config)
        given = re.search("command: serve (.*)", manual.example("janus", "yaml"))[1]
        self.command = [*SERVE, *given.replace(" /", f" {folder}/").split(), *options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)

    def start(self):
        env = os.environ | {"CONFVFI_MEDIA_ADDRESSES": f'["{ADDRESS}"]'}
        self.process = subprocess.Popen(self.command, env=env, process_group=0)

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def cpu_seconds(self):
        front = psutil.Process(self.process.pid)
        return sum(sum(one.cpu_times()[:2]) for one in [front, *front.children(recursive=True)])

    async def copies(self, **states):
        """Waits until it is warm, and its sources are in these states."""
        give_up, found = soon(90), None
        async with httpx.AsyncClient(base_url="http://127.0.0.1:8080", trust_env=False) as http:
            while True:
                try:
                    (await http.get("/readyz")).raise_for_status()
                    found = (await http.get("/api/v1/bridges/meeting")).json()["copies"]
                except httpx.HTTPError:
                    pass
                else:
                    if {copy["display_name"]: copy["state"] for copy in found} == states:
                        return {copy["display_name"]: copy for copy in found}
                assert soon(0) < give_up, found
                await asyncio.sleep(0.1)
