"""The cache of warm models: the one owner of which formats a worker has ready."""

import asyncio
import faulthandler
import gc
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from confvfi.errors import ConfvfiError
from confvfi.heap import release_freed_memory
from confvfi.media.picture import Format, Picture, Plane
from confvfi.workers.protocol import Backend, ModelKey, WorkerModel
from confvfi.workers.service.costs import Cost
from confvfi.workers.service.failures import model_errors

USUAL_FORMAT = Format((360, 640), (180, 320))
MAX_IDLE = 16  # those that no stream uses now; the others are never dropped
COMPILE_SECONDS, NEW_SIZE_SECONDS = 180.0, 30.0  # after which a warm-up has hung
TRIALS = 3
TRIAL_SECONDS = 0.1


class WarmModel(NamedTuple):
    """A fork that runs at one format only, so that no cache of its engine ever evicts it."""

    model: WorkerModel
    cost: Cost


class ModelCache:
    def __init__(
        self,
        backend: Backend,
        device: str,
        in_flight: int,
        broken: set[ModelKey],
        warn: Callable[[str], None],
    ) -> None:
        self.warm: dict[ModelKey, WarmModel] = {}  # the most recently wanted come last
        self.broken = broken
        self.warming: ModelKey | None = None
        self.demand_changed = asyncio.Event()
        self._backend, self._device, self._in_flight = backend, device, in_flight
        self._warn = warn
        self._loaded: dict[str, WorkerModel] = {}
        self._pinned: dict[str, ModelKey] = {}  # a GPU's forks share memory that one must hold
        self._thread = ThreadPoolExecutor(1)  # so that a warm-up holds up no frame

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({key.model for key in self.warm}))

    @property
    def slowest_frame(self) -> float:
        return max((warm.cost.baseline for warm in self.warm.values()), default=0.0)

    def cost(self, key: ModelKey) -> Cost | None:
        return self.warm[key].cost if key in self.warm else None

    def cold(self, keys: Collection[ModelKey]) -> list[ModelKey]:
        return [key for key in keys if key not in self.warm and key not in self.broken]

    async def preload(self, ladder: list[str]) -> None:
        for model in ladder:
            await self._warm_up(ModelKey(model, USUAL_FORMAT))

    async def keep_warm(
        self, wanted: Callable[[], list[ModelKey]], on_change: Callable[[], None]
    ) -> None:
        """`on_change` is called before and after each warm-up."""
        while True:
            await self.demand_changed.wait()
            self.demand_changed.clear()
            while cold := self.cold(wanted()):
                self.warming = key = cold[0]
                on_change()
                try:
                    await self._warm_up(key)
                except ConfvfiError as error:
                    self.broken.add(key)
                    height, width = key.format.luma
                    self._warn(f"{key.model} cannot run at {width}x{height}: {error}")
                self.warming = None
                on_change()
            await self._evict(set(wanted()))

    async def _evict(self, wanted: set[ModelKey]) -> None:
        for key in wanted & self.warm.keys():
            self.warm[key] = self.warm.pop(key)
        idle = [key for key in self.warm if key not in wanted and key != self._pinned[key.model]]
        for key in idle[:-MAX_IDLE]:
            del self.warm[key]
        if idle[:-MAX_IDLE]:
            gc.collect()  # now, since freeing a GPU's graphs during a warm-up would spoil it
        await asyncio.get_running_loop().run_in_executor(self._thread, release_freed_memory)

    async def _warm_up(self, key: ModelKey) -> None:
        loop = asyncio.get_running_loop()
        compiled = key.model in self._pinned and key.format.depth == 8
        seconds = NEW_SIZE_SECONDS if compiled else COMPILE_SECONDS
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            self.warm[key] = await loop.run_in_executor(self._thread, self._build, key)
        finally:
            faulthandler.cancel_dump_traceback_later()

    @model_errors()
    def _build(self, key: ModelKey) -> WarmModel:
        if key.model not in self._loaded:
            self._loaded[key.model] = self._backend.load_interpolator(key.model, self._device, 1)
        model = self._loaded[key.model].fork()
        height, width = key.format.luma
        model.warm_up(width, height)
        self._pinned.setdefault(key.model, key)
        return WarmModel(model, Cost(_time_frames(model, key.format, self._in_flight)))


def _time_frames(model: WorkerModel, format: Format, in_flight: int) -> float:
    """Seconds for each frame, with the device kept full."""
    first, second, third = (_panning_picture(format, 2 * n) for n in range(3))
    earlier, before = model.prepare(first), model.prepare(second)
    trials: list[float] = []
    # The first trial may still pay one-off costs, so there are always two.
    while len(trials) < 2 or (len(trials) < TRIALS and sum(trials) < TRIAL_SECONDS):
        began = time.monotonic()
        begun = [
            model.begin(before, model.prepare(third), 0.5, (earlier, -1.0))
            for _ in range(in_flight)
        ]
        for finish in begun:
            finish()
        trials.append(time.monotonic() - began)
    return min(trials) / in_flight


def _panning_picture(format: Format, shift: int) -> Picture:
    """Motion everywhere, so that a model which skips still regions shows its full cost."""

    def ramp(length: int, shift: int = 0) -> Plane:
        return ((np.arange(length) + shift) % 64).astype(format.dtype)

    y, u, v = (64 + (ramp(rows)[:, None] ^ ramp(columns, shift)) for rows, columns in format.shapes)
    return Picture(y, u, v, format.depth)
