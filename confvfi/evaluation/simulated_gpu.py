"""A backend for the worker pool that has a GPU's timing and makes no new pictures.

The timing is that measured for `pmcrnet` at 1280x720 on an H200, whatever the size. Pictures are
copied to staging memory, as a GPU needs. The host's time for launching kernels is left out.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Self

from confvfi.media.picture import Picture

NAME = "simulated"
LATENCY = 0.0013  # of a lone frame, with its transfers
FRAMES_PER_SECOND = 1190
LANES = 4


def device_name(count: int = 1, slowdown: int = 1) -> str:
    return ",".join([f"{NAME}/{slowdown}"] * count)


def find_devices(device: str) -> list[str]:
    return device.split(",")


def shipped() -> list[str]:
    return [NAME]


def ranked(device: str) -> list[str]:
    return [NAME]


real_time = ranked


def resolve(model: str, device: str) -> None: ...


def gpu_memory(device: str) -> int:
    return 0


class SimulatedModel:
    def __init__(self, slowdown: int) -> None:
        self._latency, self._interval = slowdown * LATENCY, slowdown / FRAMES_PER_SECOND
        self._ends = deque([0.0] * LANES, LANES)
        self._upload_seconds = 0.0

    def fork(self) -> Self:
        return self

    def warm_up(self, width: int, height: int) -> None: ...

    def prepare(self, picture: Picture) -> Picture:
        began = time.monotonic()
        for plane in picture.planes:
            plane.copy()  # to staging memory, which is free again once the GPU has read it
        self._upload_seconds = time.monotonic() - began
        return picture

    def begin(
        self, before: Picture, after: Picture, t: float, earlier: tuple[Picture, float] | None
    ) -> Callable[[], Picture]:
        # The measured latency includes one upload.
        start, self._upload_seconds = time.monotonic() - self._upload_seconds, 0.0
        end = max(max(start, self._ends[0]) + self._latency, self._ends[-1] + self._interval)
        self._ends.append(end)

        def finish() -> Picture:
            if (wait := end - time.monotonic()) > 0:
                time.sleep(wait)
            return after

        return finish


def load_interpolator(model: str, device: str, threads: int) -> SimulatedModel:
    return SimulatedModel(int(device.partition("/")[2]))
