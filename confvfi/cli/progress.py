"""The progress bar of long commands."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float | None], None]]:
    """Gives `report(done, total)`. Draws only on a terminal.

    Meanwhile SIGTERM and SIGHUP act as Ctrl-C does, so that half-written files are removed.
    """
    # `nohup` has set SIGHUP to be ignored, and that must stand.
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        if not sys.stderr.isatty():
            yield lambda done, total: None
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
            task = bar.add_task(title, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
