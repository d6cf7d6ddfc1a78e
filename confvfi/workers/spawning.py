"""Child processes that cannot outlive their parent."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence


def spawn(
    module: str, arguments: Sequence[str], descriptors: Sequence[int]
) -> "subprocess.Popen[bytes]":
    """Runs a module, with the numbers of the `descriptors` that it inherits as its last arguments.

    Not multiprocessing.Process, which would run the caller's main script again.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments, *map(str, descriptors)],
        stdin=subprocess.PIPE,
        pass_fds=descriptors,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,  # Ctrl-C is for the parent, which decides when its children stop
    )


def exit_with_parent() -> None:
    """Only the parent holds the other end of stdin, so it closes even after SIGKILL."""

    def wait() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
