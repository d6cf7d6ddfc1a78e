"""Child processes that cannot outlive their parent."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

LONGEST_PAUSE = 30.0


def spawn(
    module: str, arguments: Sequence[str], descriptors: Sequence[int]
) -> "subprocess.Popen[bytes]":
    """Runs a module, with the numbers of the `descriptors` that it inherits as its last arguments.

    Not multiprocessing.Process, which would run the caller's main script again.
    """
    # systemd sends SIGTERM to every process, but the parent drains. A child inherits the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments, *map(str, descriptors)],
            stdin=subprocess.PIPE,
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C too is for the parent
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def exit_with_parent() -> None:
    """Only the parent holds the other end of stdin, so it closes even after SIGKILL."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


class RestartPause:
    """A process that keeps dying must not eat the cores that calls need."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._began = time.monotonic()

    async def wait(self) -> None:
        """Call it after each death. It doubles, unless the process had lasted."""
        if time.monotonic() - self._began > 2 * LONGEST_PAUSE:
            self._seconds = 0.0
        await asyncio.sleep(self._seconds)
        self._seconds = min(2 * self._seconds + 0.25, LONGEST_PAUSE)
        self._began = time.monotonic()
