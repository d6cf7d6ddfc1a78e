"""A cross-fading model that starts fast and misbehaves on request.

The first luma sample of a real frame can hold one of the commands below. The first V sample of a
made frame says how many frames the model has prepared since its last warm-up.
"""

import os
import signal
import time

from confvfi.errors import ConfvfiError
from confvfi.media.picture import Picture

CRASH, HANG, EXHAUST, RAISE, DAWDLE = range(250, 255)
SLOW_WIDTH, FATAL_WIDTH, ENDLESS_WIDTH, FREEZING_WIDTH = 66, 68, 70, 72
SECONDS = {"fine": 0.1, "fast": 0.0, "corrupt": 0.0}


def find_devices(device):
    return ["cpu"] if device in ("auto", "cpu") else device.split(",")


def real_time(device):
    return ranked(device)


def ranked(device):
    return ["fast"] if device == "cpu" else ["fine", "fast"]


def gpu_memory(device):
    return 2**20


def shipped():
    return ["fine", "fast"]


def resolve(model, device):
    if model not in SECONDS:
        raise ConfvfiError(f"unknown model {model!r}")


def load_interpolator(model, device, threads):
    if model == "corrupt":
        raise ConfvfiError("the checkpoint is corrupt")
    return CrossFade(SECONDS[model])


class CrossFade:
    def __init__(self, seconds):
        self.seconds = seconds
        self.prepared = 0

    def fork(self):
        return CrossFade(self.seconds)

    def warm_up(self, width, height):
        self.prepared = 0
        if width == SLOW_WIDTH:
            time.sleep(1.5)
        if width == ENDLESS_WIDTH:
            time.sleep(600)
        if width == FREEZING_WIDTH:
            os.kill(os.getpid(), signal.SIGSTOP)
        if width == FATAL_WIDTH:
            raise MemoryError

    def prepare(self, picture):
        self.prepared += 1
        return picture

    def begin(self, *request):
        return lambda: self._render(*request)

    def _render(self, before, after, t, earlier):
        command = after.y[0, 0]
        if command == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        if command == EXHAUST:
            raise RuntimeError("CUDA out of memory")
        if command == RAISE:
            raise ValueError("a bad frame")
        time.sleep({HANG: 600, DAWDLE: 0.5}.get(command, self.seconds))
        y, u, v = (
            (a * (1 - t) + b * t).round().astype(a.dtype)
            for a, b in zip(before.planes, after.planes, strict=True)
        )
        v[0, 0] = self.prepared % 256
        if earlier:
            u[0, 0] = earlier[0].y[0, 0]
        return Picture(y, u, v, before.depth)
