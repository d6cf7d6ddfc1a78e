"""How fast a model makes frames, and how much memory it takes. Needs neither av nor aiortc."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import cv2
import numpy as np

from confvfi.heap import keep_freed_memory
from confvfi.inference.interpolator import Interpolator, load_interpolator
from confvfi.media.picture import Picture
from confvfi.workers.protocol import GPU_IN_FLIGHT

_FRAMES, _MIN_FRAMES = 200, 3
_PAN = 4  # pixels between real frames


def measure(model: str, device: str, width: int, height: int, seconds: float) -> dict[str, Any]:
    """In a fresh process, so that the memory is this model's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, model, device, width, height, seconds).result()


def _measure(model: str, device: str, width: int, height: int, seconds: float) -> dict[str, Any]:
    """Latency is a lone stream's. A GPU's rate is that of several streams, as its worker has."""
    cv2.setNumThreads(1)
    keep_freed_memory()
    interpolator = load_interpolator(model, device, threads=1)
    interpolator.warm_up(width, height)
    pictures = panning_pictures(width, height)
    alone = _time_rounds(interpolator, pictures, 1, seconds)
    streams = 1 if interpolator.device == "cpu" else GPU_IN_FLIGHT
    together = _time_rounds(interpolator, pictures, streams, seconds) if streams > 1 else alone
    p50, p99 = np.percentile(alone, [50, 99]).tolist()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "model": interpolator.name,
        "device": interpolator.device,
        "size": f"{width}x{height}",
        "fps": round(streams * len(together) / sum(together), 1),
        "p50_ms": round(1000 * p50, 1),
        "p99_ms": round(1000 * p99, 1),
        "memory_mb": round(peak / (1e6 if sys.platform == "darwin" else 1e3)),
    }


def _time_rounds(
    interpolator: Interpolator, pictures: list[Picture], streams: int, seconds: float
) -> list[float]:
    """In a round each stream prepares one real frame and gets one new one, as at half its rate."""
    pasts = [[interpolator.prepare(picture) for picture in pictures[-2:]] for _ in range(streams)]
    times: list[float] = []
    while len(times) < _MIN_FRAMES or (len(times) < _FRAMES and sum(times) < seconds):
        start, begun = time.perf_counter(), []
        for past in pasts:
            (earlier, before), after = (
                past,
                interpolator.prepare(pictures[len(times) % len(pictures)]),
            )
            begun.append(interpolator.begin(before, after, 0.5, (earlier, -1.0)))
            past[:] = before, after
        for finish in begun:
            finish()
        times.append(time.perf_counter() - start)
    return times


def panning_pictures(width: int, height: int) -> list[Picture]:
    noise = np.random.default_rng(0).integers(
        0, 256, (height // 8 + 1, width // 8 + 1, 3), np.uint8
    )
    scene: Any = cv2.resize(noise, (width + 4 * _PAN, height), interpolation=cv2.INTER_CUBIC)
    views = [scene[:, _PAN * step :][:, :width] for step in (0, 1, 2, 3, 2, 1)]
    return [Picture(v[..., 0].copy(), v[::2, ::2, 1].copy(), v[::2, ::2, 2].copy()) for v in views]
