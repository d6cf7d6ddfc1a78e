"""Other people's programs, run beside a test."""

import asyncio
import os
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path


@asynccontextmanager
async def running(command, folder, **variables):
    """Yields the process, with the path of its output in `log`, and kills it afterwards."""
    env = os.environ | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | variables
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".log", delete=False) as log:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=env, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
        )
    process.log = Path(log.name)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
