"""How fast a model makes frames, and how much memory it takes. Needs neither av nor aiortc."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from typing import Any

import cv2
import numpy as np

from confvfi.inference.interpolator import load_interpolator
from confvfi.media.picture import Picture

_FRAMES, _FEWEST_FRAMES = 200, 3
_PAN = 4  # pixels between real frames


def measure(model: str, device: str, width: int, height: int, seconds: float) -> dict[str, Any]:
    """In a fresh process, so that the memory is this model's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, model, device, width, height, seconds).result()


def _measure(model: str, device: str, width: int, height: int, seconds: float) -> dict[str, Any]:
    """One stream at half its rate: each new frame also pays for preparing a real one."""
    cv2.setNumThreads(1)
    interpolator = load_interpolator(model, device, threads=1)
    interpolator.warm_up(width, height)
    pictures = cycle(_panning(width, height))
    earlier, before = (interpolator.prepare(next(pictures)) for _ in range(2))
    times: list[float] = []
    while len(times) < _FEWEST_FRAMES or (len(times) < _FRAMES and sum(times) < seconds):
        start = time.perf_counter()
        after = interpolator.prepare(next(pictures))
        interpolator.render(before, after, 0.5, (earlier, -1.0))
        times.append(time.perf_counter() - start)
        earlier, before = before, after
    p50, p99 = np.percentile(times, [50, 99]).tolist()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "model": interpolator.name,
        "device": interpolator.device,
        "size": f"{width}x{height}",
        "fps": round(len(times) / sum(times), 1),
        "p50_ms": round(1000 * p50, 1),
        "p99_ms": round(1000 * p99, 1),
        "memory_mb": round(peak / (1e6 if sys.platform == "darwin" else 1e3)),
    }


def _panning(width: int, height: int) -> list[Picture]:
    noise = np.random.default_rng(0).integers(
        0, 256, (height // 8 + 1, width // 8 + 1, 3), np.uint8
    )
    scene: Any = cv2.resize(noise, (width + 4 * _PAN, height), interpolation=cv2.INTER_CUBIC)
    views = [scene[:, _PAN * step :][:, :width] for step in (0, 1, 2, 3, 2, 1)]
    return [Picture(v[..., 0].copy(), v[::2, ::2, 1].copy(), v[::2, ::2, 2].copy()) for v in views]
