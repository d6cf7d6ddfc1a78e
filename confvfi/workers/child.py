"""The program that runs in a worker process: it carries out orders until its parent goes."""

import importlib
import logging
import os
import pickle
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.heap import keep_freed_memory
from confvfi.media.picture import Picture
from confvfi.workers.mailbox import Layout, Mailbox
from confvfi.workers.orders import Failure, Forget, Order, Step, Trip, WarmUp, Weigh
from confvfi.workers.spawning import exit_with_parent

TRIALS = 3
TRIAL_SECONDS = 0.1
SWITCH_SECONDS = 0.0005  # the longest that a warm-up keeps the interpreter from a frame


class Renderer:
    def __init__(self, backend: ModuleType, device: str, mailbox: Mailbox) -> None:
        self._backend = backend
        self._device = device
        self._mailbox = mailbox
        self._models: dict[str, Any] = {}
        self._anchors: dict[int, Any] = {}

    def carry_out(self, order: Order) -> object:
        match order:
            case WarmUp():
                return self._warm_up(order)
            case Weigh():
                return self._backend.gpu_memory(self._device)
            case Forget():
                self._forget(order.anchors)
                return None
            case Trip():
                began = time.monotonic()
                begun = [_attempt(self._begin, step) for step in order.steps]
                failures = [_attempt(step) if callable(step) else step for step in begun]
                return time.monotonic() - began, failures

    def _forget(self, numbers: Sequence[int]) -> None:
        for number in numbers:
            self._anchors.pop(number, None)

    def _begin(self, step: Step) -> Callable[[], None] | None:
        model, anchors = self._models[step.model], self._anchors
        self._forget(step.forget)
        if step.incoming is not None:
            anchors[step.incoming] = model.prepare(self._mailbox.take(step.layout, step.offset))
        if not step.render:
            return None
        before, after, t, earlier = step.render
        past = (anchors[earlier[0]], earlier[1]) if earlier else None
        finish = model.begin(anchors[before], anchors[after], t, past)
        return lambda: self._mailbox.put(finish(), step.offset)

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
            model.begin(before, model.prepare(third), 0.5, (earlier, -1.0))()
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


def _attempt(work: Callable[..., object], *arguments: object) -> object:
    try:
        return work(*arguments)
    except ConfvfiError as error:
        return Failure(str(error))
    except Exception as error:
        # After these the device or the heap cannot be trusted: die, and be replaced.
        if isinstance(error, MemoryError) or any(
            sign in str(error) for sign in ("out of memory", "allocate memory", "CUDA error")
        ):
            raise
        logging.getLogger(__name__).debug("%s failed", arguments, exc_info=True)
        return Failure(f"{type(error).__name__}: {error}".splitlines()[0])


def _serve(renderer: Renderer, line: str) -> NoReturn:
    parent = socket.socket(fileno=int(line))
    orders = parent.makefile("rb")
    try:
        while True:
            parent.sendall(pickle.dumps(_attempt(renderer.carry_out, pickle.load(orders))))
    except (EOFError, ConnectionError):
        os._exit(0)
    except Exception:
        traceback.print_exc()
        os._exit(1)


def main(backend: str, device: str, frames: str, warm_ups: str, memory: str) -> None:
    exit_with_parent()
    keep_freed_memory()
    sys.setswitchinterval(SWITCH_SECONDS)
    renderer = Renderer(importlib.import_module(backend), device, Mailbox(int(memory)))
    threading.Thread(target=_serve, args=(renderer, warm_ups)).start()
    _serve(renderer, frames)


if __name__ == "__main__":
    main(*sys.argv[1:])
