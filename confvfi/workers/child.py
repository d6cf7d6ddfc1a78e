"""The program that runs in a worker process: it carries out orders until its parent goes."""

import importlib
import logging
import os
import pickle
import socket
import sys
import threading
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.media.picture import Picture
from confvfi.workers.mailbox import Layout, Mailbox
from confvfi.workers.orders import Forget, Order, Step, WarmUp, Weigh

TRIALS = 3
TRIAL_SECONDS = 0.1


class Renderer:
    def __init__(self, backend: ModuleType, device: str, mailbox: Mailbox) -> None:
        self._backend = backend
        self._device = device
        self._mailbox = mailbox
        self._models: dict[str, Any] = {}
        self._anchors: dict[int, Any] = {}

    def carry_out(self, order: Order) -> float:
        began = time.monotonic()
        match order:
            case WarmUp():
                return self._warm_up(order)
            case Weigh():
                return float(self._backend.gpu_memory(self._device))
            case Step():
                self._step(order)
            case Forget():
                self._forget(order.anchors)
        return time.monotonic() - began

    def _forget(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self._anchors.pop(number, None)

    def _step(self, step: Step) -> None:
        model, anchors = self._models[step.model], self._anchors
        self._forget(step.forget)
        if step.incoming is not None:
            anchors[step.incoming] = model.prepare(self._mailbox.take(step.layout))
        if step.render:
            before, after, t, earlier = step.render
            past = (anchors[earlier[0]], earlier[1]) if earlier else None
            self._mailbox.put(model.render(anchors[before], anchors[after], t, past))

    def _warm_up(self, order: WarmUp) -> float:
        if order.model not in self._models:
            self._models[order.model] = self._backend.load_interpolator(
                order.model, self._device, threads=1
            )
        model = self._models[order.model]
        height, width = order.layout.luma
        model.warm_up(width, height)
        first, second, third = (_panning_picture(order.layout, 2 * n) for n in range(3))
        earlier, before = model.prepare(first), model.prepare(second)
        trials: list[float] = []
        # The first trial may still pay one-off costs, so there are always two.
        while len(trials) < 2 or (len(trials) < TRIALS and sum(trials) < TRIAL_SECONDS):
            began = time.monotonic()
            model.render(before, model.prepare(third), 0.5, (earlier, -1.0))
            trials.append(time.monotonic() - began)
        return min(trials)


def _panning_picture(layout: Layout, shift: int) -> Picture:
    """Motion everywhere, so that a model which skips still regions shows its full cost."""
    y, u, v = (
        (64 + (np.arange(rows)[:, None] % 64 ^ (np.arange(columns) + shift) % 64)).astype(
            layout.dtype
        )
        for rows, columns in layout.shapes
    )
    return Picture(y, u, v, layout.depth)


def _exit_with_parent() -> None:
    """Only the parent holds the other end of stdin, so it closes even after SIGKILL."""
    os.read(0, 1)
    os._exit(0)


def _answer(renderer: Renderer, order: Order) -> float | str:
    try:
        return renderer.carry_out(order)
    except ConfvfiError as error:
        return str(error)
    except Exception as error:
        # After these the device or the heap cannot be trusted: die, and be replaced.
        if isinstance(error, MemoryError) or any(
            sign in str(error) for sign in ("out of memory", "allocate memory", "CUDA error")
        ):
            raise
        logging.getLogger(__name__).debug("%s failed", order, exc_info=True)
        return f"{type(error).__name__}: {error}".splitlines()[0]


def main(backend: str, device: str, channel: str, memory: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    renderer = Renderer(importlib.import_module(backend), device, Mailbox(int(memory)))
    parent = socket.socket(fileno=int(channel))
    orders = parent.makefile("rb")
    try:
        while True:
            parent.sendall(pickle.dumps(_answer(renderer, pickle.load(orders))))
    except (EOFError, ConnectionError):
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
